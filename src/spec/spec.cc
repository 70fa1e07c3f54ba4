#include "spec/spec.h"

#include <span>

#include "base/text.h"
#include "spec/event_name.h"
#include "spec/grammar.h"

namespace probeline {
namespace {

constexpr std::string_view place_marks = ";:+@%";
constexpr auto npos = std::string_view::npos;

bool is_quote(char c) { return c == '"' || c == '\''; }

/// The first of `marks` that is neither escaped, quoted, nor part of C++'s `::` or a symbol version's `@@`.
std::size_t find_mark(std::string_view text, std::string_view marks) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with('\\') || rest.starts_with("::") || rest.starts_with("@@")) {
      ++at;
    } else if (is_quote(text[at]) && rest.find(text[at], 1) != npos) {
      at += rest.find(text[at], 1);
    } else if (marks.find(text[at]) != npos) {
      return at;
    }
  }
  return npos;
}

std::string_view consume_until_mark(std::string_view& text, std::string_view marks) {
  const std::string_view front = text.substr(0, find_mark(text, marks));
  text.remove_prefix(front.size());
  return front;
}

std::string unquote(std::string_view text) {
  if (text.size() >= 2 && is_quote(text.front()) && text.back() == text.front()) {
    return std::string(text.substr(1, text.size() - 2));
  }
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    plain += text[at];
  }
  return plain;
}

std::string quote(std::string_view name, std::string_view marks) {
  const bool is_plain =
      find_mark(name, marks) == npos && !contains_any(name, whitespace) && !contains_any(name, "\\\"'");
  if (is_plain) return std::string(name);
  if (!contains(name, "\"")) return fmt::format("\"{}\"", name);
  std::string escaped;
  for (const char c : name) escaped += is_word_character(c) ? std::string{c} : std::string{'\\', c};
  return escaped;
}

Result<std::uint32_t> parse_line_number(std::string_view text) {
  const auto number = parse_number(text);
  if (!number)
    return semantic_error("There is non-digit char in line number '{}'.", text,
                          is_identifier(text)
                              ? Advice{"For a module's function, name the module with", Control::module, "MODULE"}
                              : Advice{});
  if (*number > INT32_MAX) return semantic_error("The line number {} is too large.", text);
  return static_cast<std::uint32_t>(*number);
}

/// What follows the first name of a place, in any order.
struct Suffixes {
  std::optional<std::string> file;
  std::optional<std::uint32_t> line;
  std::optional<std::uint64_t> offset;
  std::optional<std::uint64_t> size;
  std::optional<std::string> pattern;
  bool is_return = false;
};

Result<void> parse_offset(std::string_view text, Suffixes& suffixes) {
  const std::string_view offset = before_any(text, "/");
  suffixes.offset = parse_number(offset);
  if (offset != text) suffixes.size = parse_number(text.substr(offset.size() + 1));
  if (!suffixes.offset || (offset != text && !suffixes.size)) {
    return semantic_error("There is non-digit character in offset '{}'.{}", text,
                          text.empty() ? " Put a name with + in double quotes." : "");
  }
  return {};
}

Result<Suffixes> parse_suffixes(std::string_view text, bool after_function) {
  Suffixes suffixes;
  while (!text.empty()) {
    if (consume(text, ";")) {
      if (text.empty()) return semantic_error("There is no pattern after ';'.");
      suffixes.pattern = std::exchange(text, {});
    } else if (consume(text, ":")) {
      if (suffixes.line) return semantic_error("There are two line numbers. Leave a column out.");
      const bool has_plus = after_function && consume(text, "+");
      const std::uint32_t line = TRY(parse_line_number(consume_until_mark(text, place_marks)));
      if (line != 0 || has_plus) suffixes.line = line;  // `f:0` is the entry; `f:+0` is the declaration's line.
    } else if (consume(text, "+")) {
      if (suffixes.offset) return semantic_error("There are two offsets.");
      TRY(parse_offset(consume_until_mark(text, place_marks), suffixes));
    } else if (consume(text, "@")) {
      if (suffixes.file) return semantic_error("SRC@SRC is not allowed.");
      suffixes.file = unquote(consume_until_mark(text, place_marks));
      if (suffixes.file->empty()) return semantic_error("There is no file name after '@'.");
    } else {
      text.remove_prefix(1);
      const std::string_view word = consume_until_mark(text, place_marks);
      if (word != "return") return semantic_error("%{} is not supported.", word);
      suffixes.is_return = true;
    }
  }
  return suffixes;
}

Result<void> check_exclusions(const Suffixes& suffixes, bool has_function) {
  const bool has_offset = suffixes.offset.value_or(0) != 0;
  if (suffixes.pattern && suffixes.line) return semantic_error("Lazy pattern can't be used with line number.");
  if (suffixes.pattern && has_offset) return semantic_error("Lazy pattern can't be used with offset.");
  if (suffixes.line && has_offset) return semantic_error("Offset can't be used with line number.");
  if (has_offset && !has_function) return semantic_error("Offset requires an entry function.");
  if (!has_function && !suffixes.line && !suffixes.pattern) {
    return semantic_error("File always requires line number or lazy pattern.");
  }
  if (suffixes.is_return && (has_offset || suffixes.line || suffixes.pattern)) {
    return semantic_error("Offset/Line/Lazy pattern can't be used with return probe.");
  }
  return {};
}

/// `a.c:3` is a file's line, but `a.isra.0`, `a.cold+4` and `main.f:+3` are functions.
bool starts_with_file(std::string_view text) {
  const std::size_t end = find_mark(text, ":;");
  if (end == npos || !contains(text.substr(0, end), ".") || text.substr(end).starts_with(":+")) return false;
  return find_mark(text.substr(0, find_mark(text, ";")), "+@%") == npos;
}

Result<Place> parse_marker(std::string_view text) {
  Place place{.kind = Place::Kind::marker, .provider = "*"};
  std::string_view name = consume_until_mark(text, "@");
  if (consume(text, "@")) place.file = unquote(text);
  if (contains(name, ":")) {
    place.provider = consume_until_mark(name, ":");
    consume(name, ":");
  }
  if (place.provider.starts_with("sdt_")) place.provider.erase(0, 4);
  place.function = name;
  if (place.function.empty() || place.provider.empty()) return semantic_error("An SDT marker is %[PROVIDER:]NAME.");
  return place;
}

bool is_marker(std::string_view text) {
  if (text.starts_with('%')) return true;
  // `sdt_read:3` is a line of a function that happens to start so.
  const std::size_t colon = find_mark(text, ":");
  return text.starts_with("sdt_") && colon != npos && text.find_first_of("0123456789+", colon) != colon + 1;
}

Result<Place> parse_place(std::string_view text) {
  if (is_marker(text)) return parse_marker(text.substr(text.starts_with('%') ? 1 : 0));
  const bool is_file = starts_with_file(text);
  const std::string_view first = consume_until_mark(text, place_marks);
  if (first.empty() && !text.starts_with('@')) return semantic_error("There is no function or file to probe.");
  if (!first.empty() && is_quote(first.front()) && (first.size() < 2 || first.back() != first.front()))
    return semantic_error("The quote in {} is not closed.", first);
  const Suffixes suffixes = TRY(parse_suffixes(text, !is_file && !first.empty()));

  Place place;
  (is_file ? place.file : place.function) = unquote(first);
  if (suffixes.file && *suffixes.file != "*") place.file = *suffixes.file;
  if (place.function.empty() && place.file.empty()) return semantic_error("There is no function or file to probe.");
  TRY(check_exclusions(suffixes, !place.function.empty()));
  place.is_return = suffixes.is_return;

  if (!is_file && (first.starts_with("0x") || first.starts_with("0X"))) {
    const auto address = parse_hex(first);
    if (!address || !(text.empty() || text == "%return")) return semantic_error("Invalid absolute address.");
    return Place{.kind = Place::Kind::address, .number = *address, .is_return = suffixes.is_return};
  }
  if (suffixes.pattern) {
    place.kind = Place::Kind::pattern;
    place.pattern = *suffixes.pattern;
  } else if (suffixes.line) {
    place.kind = Place::Kind::line;
    place.number = *suffixes.line;
  } else if (suffixes.size || suffixes.offset.value_or(0) != 0) {
    place.kind = Place::Kind::offset;
    place.number = *suffixes.offset;
    place.size = suffixes.size;
  }
  return place;
}

Result<void> parse_event_name(std::string_view name, Spec& spec) {
  if (contains(name, ":")) {
    spec.group = before_any(name, ":");
    name.remove_prefix(spec.group.size() + 1);
    if (!is_identifier(spec.group))
      return semantic_error("Group name '{}' must follow C symbol-naming rule.", spec.group);
  }
  if (!is_identifier(name)) return semantic_error("Event name '{}' must follow C symbol-naming rule.", name);
  if (std::max(name.size(), spec.group.size()) > longest_event_name)
    return semantic_error("The name of an event or group is over {} characters long.", longest_event_name);
  spec.event = name;
  return {};
}

/// An argument may have spaces inside its parentheses and brackets, and behind a cast.
std::size_t end_of_argument(std::string_view text, std::string_view separators) {
  // In tracefs's own syntax, a bracket may be inside a string.
  const bool has_string = contains(before_any(text, separators), "\"");
  const std::string marks = fmt::format("{}{}", has_string ? "" : "()[]", separators);
  std::size_t end = 0;
  for (int depth = 0; (end += std::min(find_mark(text.substr(end), marks), text.size())) < text.size(); ++end) {
    const std::string_view mark = text.substr(end, 1);
    if (depth <= 0 && contains(separators, mark) && !text.substr(0, end).ends_with("*)")) break;
    depth += contains("([", mark) ? 1 : contains(")]", mark) ? -1 : 0;
  }
  return std::min(end, text.size());
}

std::vector<std::string_view> split_words(std::string_view text) {
  std::vector<std::string_view> words;
  for (text = trim(text); !text.empty(); text = trim(text.substr(words.back().size())))
    words.push_back(text.substr(0, words.empty() ? find_mark(text, whitespace) : end_of_argument(text, whitespace)));
  return words;
}

std::optional<Place> parse_tracepoint(std::string_view text) {
  const std::string_view group = before_any(text, ":");
  const std::string_view event = text.substr(std::min(group.size() + 1, text.size()));
  if (is_marker(text) || !is_identifier(group) || !is_identifier(event)) return std::nullopt;
  return Place{.kind = Place::Kind::tracepoint, .function = std::string(event), .provider = std::string(group)};
}

Result<Spec> parse_words(std::span<const std::string_view> words, Dialect dialect) {
  // A pasted frame may bring the unwinder's `?` before it and `[module]` behind it.
  if (words.size() > 1 && words.front() == "?") words = words.subspan(1);
  if (words.empty()) return semantic_error("The probe definition is empty.");
  Spec spec;
  std::string_view point = words.front();
  if (const std::size_t mark = find_mark(point, ";=@+%"); mark != npos && point[mark] == '=') {
    TRY(parse_event_name(point.substr(0, mark), spec));
    point.remove_prefix(mark + 1);
  }
  spec.place_text = point;
  const auto tracepoint = dialect == Dialect::live ? parse_tracepoint(point) : std::nullopt;
  spec.place = tracepoint ? *tracepoint : TRY(parse_place(point));
  words = words.subspan(1);
  if (!words.empty() && words.front().size() > 2 && words.front().starts_with('[') && words.front().ends_with(']')) {
    spec.place.module = words.front().substr(1, words.front().size() - 2);
    words = words.subspan(1);
  }

  if (words.size() > most_arguments) return semantic_error("Too many probe arguments ({}).", words.size());
  for (const std::string_view word : words) {
    const Argument& argument = spec.arguments.emplace_back(TRY(parse_argument(word)));
    if (argument.kind == Argument::Kind::raw) continue;
    if (spec.place.is_return && dialect == Dialect::tracefs)
      return semantic_error("You can't specify local variable for kretprobe. Only $retval is there.",
                            Advice{"To see the arguments at a return, use", Control::trace});
    if (spec.place.kind == Place::Kind::address) return semantic_error("An absolute address takes raw arguments only.");
  }
  return spec;
}

}  // namespace

Result<Spec> parse_spec(std::string_view text, Dialect dialect) {
  auto spec = parse_words(split_words(text), dialect);
  if (!spec) return fail(ErrorKind::invalid, "{} (in '{}')", spec.error(), trim(text));
  spec->text = trim(text);
  return spec;
}

std::vector<std::string_view> split_arguments(std::string_view list) {
  std::vector<std::string_view> arguments;
  while (!list.empty()) {
    const std::string_view argument = list.substr(0, end_of_argument(list, ", "));
    if (!argument.empty()) arguments.push_back(argument);
    list.remove_prefix(std::min(argument.size() + 1, list.size()));
  }
  return arguments;
}

Result<LineRange> parse_line_range(std::string_view text) {
  text = trim(text);
  if (find_mark(text, ";") != npos) return semantic_error("A line range cannot have a lazy pattern.");
  LineRange range;
  const std::string_view first = consume_until_mark(text, ":@");
  const auto consume_file = [&] {
    if (consume(text, "@")) range.file = unquote(consume_until_mark(text, ":"));
  };
  consume_file();
  if (consume(text, ":")) {
    consume(text, "+");
    range.start = TRY(parse_line_number(consume_until_mark(text, "+-.@")));
    if (const bool is_count = consume(text, "+"); is_count || consume(text, "-") || consume(text, "..")) {
      if (!is_count) consume(text, "+");
      const std::uint32_t number = TRY(parse_line_number(consume_until_mark(text, "@")));
      if (is_count ? number == 0 : number < range.start)
        return semantic_error("Start line must be smaller than end line.");
      range.end = is_count ? range.start + number - 1 : number;
    }
  }
  if (range.file.empty()) consume_file();
  if (!text.empty()) return semantic_error("Tailing with invalid str '{}'.", text);

  const bool is_file = range.file.empty() && contains_any(first, "/.");
  (is_file ? range.file : range.function) = unquote(first);
  if (range.file == "*") range.file.clear();
  const bool is_name = is_identifier(first) || contains(first, "::") || (!first.empty() && is_quote(first.front()));
  if (!is_file && !is_name && !(first.empty() && !range.file.empty())) {
    return semantic_error("'{}' is not a valid function name.", first);
  }
  return range;
}

Result<std::optional<std::pair<Spec, Spec>>> parse_line_span(std::string_view text) {
  const std::size_t dots = text.rfind("..");
  const std::size_t colon = text.rfind(':', dots);
  const auto line_in = [](std::string_view digits) {
    return parse_decimal(digits.substr(digits.starts_with('+') ? 1 : 0));
  };
  if (dots == std::string_view::npos || colon == std::string_view::npos ||
      !line_in(text.substr(colon + 1, dots - colon - 1)))
    return std::nullopt;
  const std::string_view last = before_any(text.substr(dots + 2), "@");
  if (!line_in(last)) return fail(ErrorKind::invalid, "'{}' lacks its last line. Write FUNC:A..B.", text);
  // `f:3..9@file` and `f@file:3..9` both leave a spec when one number is taken out.
  const std::string_view file = text.substr(dots + 2 + last.size());
  Spec first = TRY(parse_spec(fmt::format("{}{}", text.substr(0, dots), file)));
  return std::pair(std::move(first), TRY(parse_spec(fmt::format("{}{}{}", text.substr(0, colon + 1), last, file))));
}

std::string quote_function(std::string_view name) { return quote(name, ";:+@%="); }
std::string quote_file(std::string_view path) { return quote(path, place_marks); }

}  // namespace probeline
