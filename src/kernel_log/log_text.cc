#include "kernel_log/log_text.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace probeline {
namespace {

constexpr std::size_t build_id_digits = 40;

constexpr bool is_symbol_character(char c) { return is_word_character(c) || c == '.' || c == '$'; }
bool is_build_id(std::string_view word) {
  return word.size() == build_id_digits && std::ranges::all_of(word, is_hex_digit);
}

void consume_module(std::string_view& rest, TextFrame& frame) {
  std::string_view text = trim(rest);
  constexpr std::size_t longest_module_note = 128;
  if (!consume(text, "[") || !contains(text.substr(0, longest_module_note), "]")) return;
  const auto words = split(before_any(text, "]"));
  // `[<ffffffff81000000>]` and `[  1.5]` belong to what follows.
  const auto is_name = [](char c) { return is_word_character(c) || c == '-'; };
  if (words.empty() || words.size() > 2 || !std::ranges::all_of(words[0], is_name)) return;
  if (words.size() == 2 && !is_build_id(words[1])) return;
  frame.module = words[0];
  if (words.size() == 2) frame.build_id = words[1];
  rest = text.substr(text.find(']') + 1);
}

/// The frames in one word, such as `0010:f+0x10/0x20,`.
void add_frames(std::string_view rest, std::size_t word, std::vector<TextFrame>& frames) {
  for (std::size_t plus = 0; (plus = rest.find('+')) != std::string_view::npos;) {
    std::size_t start = plus;
    while (start > 0 && is_symbol_character(rest[start - 1])) --start;
    TextFrame frame{
        .symbol = rest.substr(start, plus - start), .is_reliable = !rest.substr(0, start).ends_with('?'), .word = word};
    rest.remove_prefix(plus + 1);
    const std::string_view offset = consume_while(rest, is_word_character);
    if (frame.symbol.empty() || !to_lower(offset).starts_with("0x") || !parse_hex(offset) || !consume(rest, "/"))
      continue;
    frame.offset = *parse_hex(offset);
    frame.size = parse_hex(consume_while(rest, is_word_character));
    if (frame.size) frames.push_back(frame);
  }
}

/// What stands after a frame, which a wrap may have put on the next line.
void read_suffix(std::span<const LogWord> words, TextFrame& frame) {
  std::size_t next = frame.word + 1;
  frame.ends_line = next == words.size() || words[next].line != words[frame.word].line;
  std::size_t first_of_line = frame.word;
  while (frame.ends_line && first_of_line > 0 && words[first_of_line - 1].line == words[frame.word].line)
    --first_of_line;
  const bool is_next_prefix = next < words.size() && frame.ends_line && words[next].text == words[first_of_line].text;
  if (next < words.size() && !is_next_prefix && words[next].text.starts_with('[')) {
    const std::string_view last = words[std::min(next + 1, words.size() - 1)].text;
    std::string_view text(words[next].text.data(), last.data() + last.size());
    consume_module(text, frame);
    next += frame.module.empty() ? 0U : frame.build_id.empty() ? 1U : 2U;
  }
  // arm64 marks the frames that it took from saved registers.
  if (next < words.size() && words[next].text == "(P)") frame.is_return_address = false;
}

/// `WARNING: CPU: 0 PID: 1 at FILE:LINE f+OFFSET`, or from Linux 7 on `WARNING: FILE:LINE at f+OFFSET`.
bool read_warning(std::span<const LogWord> words, TextFrame& frame) {
  const bool is_older =
      follows(words, frame.word, {"PID:", "*", "at", "*"}) || follows(words, frame.word, {"WARNING:", "at", "*"});
  if (!is_older && !follows(words, frame.word, {"WARNING:", "*", "at"}) &&
      !(follows(words, frame.word, {"*", "*", "at"}) && words[frame.word - 3].text.ends_with(']')))
    return false;
  const std::string_view place = words[frame.word - (is_older ? 1 : 2)].text;
  const auto line = parse_decimal(place.substr(place.rfind(':') + 1));
  if (line) {
    frame.file = place.substr(0, place.rfind(':'));
    frame.line = static_cast<std::uint32_t>(*line);
  }
  return line || is_older;
}

/// Whether the words before a frame make it the instruction itself.
bool names_instruction(std::span<const LogWord> words, TextFrame& frame) {
  std::size_t place = frame.word;
  // Old kernels have the number too, up to three times.
  while (place > 0 && words[place - 1].text.ends_with(">]")) --place;
  const std::string_view own = words[frame.word].text;
  const auto is_after = [&](std::initializer_list<std::string_view> label) { return follows(words, place, label); };
  // KFENCE has the registers of an access, but not of a bad free.
  const bool is_kfence_access = is_after({"KFENCE:", "*", "read", "in"}) || is_after({"KFENCE:", "*", "write", "in"});
  return is_after({"RIP:"}) || is_after({"RIP:", "0010:"}) || is_after({"RIP"}) || is_after({"IP:"}) ||
         own.starts_with("RIP:") || own.starts_with("0010:") || is_after({"pc", ":"}) || is_after({"pc:"}) ||
         is_after({"PC", "is", "at"}) || is_after({"idling", "at"}) || is_kfence_access || read_warning(words, frame);
}

enum class Gap { none, blank_line, heading };

/// What lies between two frames. A line of a stack has a frame, a number in place of one, or a mark such as `</IRQ>`.
Gap gap_between(std::span<const LogWord> words, std::size_t from, std::size_t to) {
  Gap gap = Gap::none;
  bool is_part_of_stack = true;
  for (std::size_t place = from; place <= to; ++place) {
    const LogWord& word = words[place];
    if (const std::size_t lines = word.line - words[place - 1].line; lines != 0) {
      if (!std::exchange(is_part_of_stack, false)) return Gap::heading;
      if (lines > 1) gap = Gap::blank_line;
    }
    if (word.text.ends_with("race:") || word.text == "task" || word.text.ends_with("RIP:")) return Gap::heading;
    is_part_of_stack |= word.text.ends_with('>') || contains(word.text, "0x") || word.text == "?";
  }
  return gap;
}

/// The start of a function is a pointer to it, or the instruction that failed. But inside a stack it is a return
/// address like any other: arm64 and the sanitizers print those as they are, even that of a function's last
/// instruction.
bool is_inside_stack(std::span<const LogWord> words, const TextFrame* previous, const TextFrame& frame) {
  if (follows(words, frame.word, {"lr", ":"})) return true;
  return frame.is_reliable && previous != nullptr && !is_exception_entry(previous->symbol) &&
         !is_mentioned(words, frame) && gap_between(words, previous->word + 1, frame.word) == Gap::none;
}

/// `CPU: 0 PID: 1 Comm: sh Not tainted RELEASE #1 ... BUILD-ID`, or `Linux version RELEASE`.
void read_identity(std::string_view text, TraceLine& line) {
  constexpr std::string_view banner = "Linux version ";
  const std::size_t taint = text.find("ainted");
  const std::size_t version = text.find(banner);
  if (taint == std::string_view::npos && version == std::string_view::npos) return;
  constexpr std::size_t longest = 256;  // The line may be a whole log.
  const auto words = split(text.substr(version != std::string_view::npos ? version + banner.size() : taint, longest));
  const auto is_release = [](std::string_view word) { return is_digit(word.front()) && contains(word, "."); };
  const auto release = std::ranges::find_if(words, is_release);
  // Mail wraps long lines, and prose names versions. The kernel's own has its build's number or builder after it.
  if (release == words.end() || release + 1 == words.end() || !contains_any(release[1].substr(0, 1), "#(")) return;
  line.release = *release;
  line.build = {release[1].begin(), words.back().end()};
  if (is_build_id(words.back())) line.build_id = words.back();
}

}  // namespace

bool is_exception_entry(std::string_view symbol) {
  constexpr std::array<std::string_view, 4> prefixes{"asm_exc_", "asm_sysvec_", "asm_common_interrupt",
                                                     "asm_spurious_interrupt"};
  constexpr auto names = std::to_array<std::string_view>(
      {"el1h_64_sync", "el1h_64_irq", "el1h_64_fiq", "el1h_64_error", "el1_sync", "el1_irq", "el1_error"});
  return std::ranges::count(names, symbol) != 0 ||
         std::ranges::any_of(prefixes, [&](auto prefix) { return symbol.starts_with(prefix); });
}

bool follows(std::span<const LogWord> words, std::size_t place, std::initializer_list<std::string_view> before) {
  if (place < before.size() || place > words.size()) return false;
  return std::ranges::equal(words.subspan(place - before.size(), before.size()), before,
                            [](const LogWord& word, std::string_view wanted) {
                              const std::string_view text = word.text;
                              return wanted == "*" || text == wanted ||
                                     (wanted.size() > 2 && text.ends_with(wanted) &&
                                      contains("=:]", text.substr(text.size() - wanted.size() - 1, 1)));
                            });
}

bool is_mentioned(std::span<const LogWord> words, const TextFrame& frame) {
  constexpr auto labels =
      std::to_array<std::string_view>({"at", "at:", "in", "is", "from", "by", "to", "calling", "initcall"});
  std::size_t place = frame.word;
  while (place > 0 && (words[place - 1].text.ends_with(">]") || words[place - 1].text.ends_with("):"))) --place;
  return place > 0 && std::ranges::count(labels, words[place - 1].text) != 0;
}

std::vector<TextFrame> frames_in(std::span<const LogWord> words) {
  using enum TextFrame::Doubt;
  std::vector<TextFrame> frames;
  for (std::size_t word = 0; word < words.size(); ++word) add_frames(words[word].text, word, frames);
  const TextFrame* faulted = nullptr;
  const TextFrame* previous = nullptr;
  for (TextFrame& frame : frames) {
    frame.is_reliable = frame.is_reliable && !follows(words, frame.word, {"?"});
    if (&frame == &frames.back() || (&frame)[1].word != frame.word) read_suffix(words, frame);
    if (names_instruction(words, frame) || (frame.offset == 0 && !is_inside_stack(words, previous, frame)))
      frame.is_return_address = false;
    if (!frame.is_reliable || follows(words, frame.word, {"lr", ":"})) continue;
    // arm64's call trace, and KFENCE's, start with the heading's frame once more.
    if (faulted != nullptr && faulted->symbol == frame.symbol && faulted->offset == frame.offset) {
      frame.is_return_address = false;
      frame.file = faulted->file;
      frame.line = faulted->line;
      faulted = follows(words, frame.word, {"RIP:"}) || follows(words, frame.word, {"pc", ":"}) ? &frame : nullptr;
    } else {
      faulted = frame.is_return_address ? nullptr : &frame;
    }
    const Gap gap = frame.is_return_address && previous != nullptr && is_exception_entry(previous->symbol)
                        ? gap_between(words, previous->word + 1, frame.word)
                        : Gap::heading;
    if (gap != Gap::heading) {
      frame.is_return_address = false;
      frame.doubt = gap == Gap::blank_line                     ? may_start_stack
                    : previous->symbol == "asm_exc_page_fault" ? after_page_fault
                                                               : after_exception;
    }
    previous = &frame;
  }
  return frames;
}

std::vector<TraceLine> parse_trace(std::string_view text, std::string_view context) {
  std::vector<std::string_view> pasted = split_lines(context);
  const std::size_t first = pasted.size();
  std::ranges::copy(split_lines(text), std::back_inserter(pasted));
  const auto plain = std::make_shared<const std::string>(take_off_transport(pasted));
  std::vector<TraceLine> lines;
  std::string_view rest = *plain;
  for (std::size_t number = 0; number < pasted.size(); ++number) {
    const std::string_view line = before_any(rest, "\n");
    rest.remove_prefix(line.size() + 1);
    if (number >= first) read_identity(line, lines.emplace_back(TraceLine{pasted[number], plain}));
  }
  const std::vector<LogWord> words = words_of(*plain);
  for (const TextFrame& frame : frames_in(words)) {
    if (words[frame.word].line >= first) lines[words[frame.word].line - first].frames.push_back(frame);
  }
  return lines;
}

std::optional<TextFrame> parse_frame(std::string_view text) {
  text = trim(text);
  TextFrame frame{.is_reliable = !consume(text, "? "), .is_return_address = false};
  const std::size_t bracket = text.rfind(" [");
  if (std::string_view module = bracket == std::string_view::npos ? "" : text.substr(bracket); !module.empty()) {
    consume_module(module, frame);
    if (!frame.module.empty()) text = trim(text.substr(0, bracket));
  }
  const std::size_t plus = text.rfind('+');
  const bool has_offset = plus != std::string_view::npos && plus + 1 < text.size() && is_digit(text[plus + 1]);
  frame.symbol = has_offset ? text.substr(0, plus) : text;
  // As tracefs writes it.
  if (const std::size_t colon = frame.symbol.find(':');
      frame.module.empty() && colon != std::string_view::npos && !contains(frame.symbol, "::")) {
    frame.module = frame.symbol.substr(0, colon);
    frame.symbol.remove_prefix(colon + 1);
  }
  if (has_offset) {
    const std::string_view numbers = text.substr(plus + 1);
    const auto offset = parse_number(before_any(numbers, "/"));
    if (contains(numbers, "/")) frame.size = parse_number(numbers.substr(numbers.find('/') + 1));
    if (!offset || (contains(numbers, "/") && !frame.size)) return std::nullopt;
    frame.offset = *offset;
  }
  return frame.symbol.empty() ? std::nullopt : std::optional(frame);
}

}  // namespace probeline
