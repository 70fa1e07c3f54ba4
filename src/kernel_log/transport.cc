#include "kernel_log/transport.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace probeline {
namespace {

/// The length of `[  233.081619]`, `[ T412]`, `[Fri Dec 25 14:11:08 2026]` or `<4>`; else 0.
std::size_t stamp_size(std::string_view text) {
  if (text.size() > 2 && text[0] == '<' && is_digit(text[1]) && text[2] == '>') return 3;
  constexpr std::size_t longest_stamp = 48;
  const std::size_t end = text.starts_with('[') ? text.substr(0, longest_stamp).find(']') : std::string_view::npos;
  if (end == std::string_view::npos) return 0;
  const std::string_view inside = trim(text.substr(1, end - 1));
  const auto is_only = [](std::string_view part, std::string_view characters) {
    return !part.empty() && part.find_first_not_of(characters) == std::string_view::npos;
  };
  const bool is_time = (contains(inside, ".") && is_only(inside, "0123456789.+")) ||
                       (std::ranges::count(inside, ':') >= 2 && !contains(inside, "+0x"));
  const bool is_caller =
      inside.size() > 1 && contains("TC", inside.substr(0, 1)) && is_only(inside.substr(1), "0123456789");
  return is_time || is_caller ? end + 1 : 0;
}

/// Takes what stands for one character off the front, and gives that. 0 is for none at all.
char consume_character(std::string_view& text) {
  constexpr auto escapes = std::to_array<std::pair<std::string_view, char>>(
      {{"\xc2\xa0", ' '}, {"#012", ' '},    {"#011", ' '},    {"#015", ' '}, {"\\n", ' '},     {"\\r", ' '},
       {"\\t", ' '},      {"\\x09", ' '},   {"\\/", '/'},     {"\\\"", ' '}, {"\\u003c", '<'}, {"\\u003e", '>'},
       {"\\u003C", '<'},  {"\\u003E", '>'}, {"\\u002B", '+'}, {"&lt;", '<'}, {"&gt;", '>'},    {"=3D", '='},
       {"=20 ", ' '},     {"\"", ' '},      {";", ' '}});
  if (text == "=20" || text == "=09") return text = "", ' ';
  if (consume(text, "\033[")) {
    consume_while(text, [](char c) { return is_digit(c) || c == ';'; });
    consume(text, "m");
    return '\0';
  }
  if (const std::size_t size = stamp_size(text); size != 0) return text.remove_prefix(size), ' ';
  for (const auto& [escape, meant] : is_word_character(text.front()) || text.front() == ' '
                                         ? std::span(escapes).first(0)
                                         : std::span(escapes).first(escapes.size())) {
    if (consume(text, escape)) return meant;
  }
  const char character = text.front();
  text.remove_prefix(1);
  return character == '\0' ? ' ' : character;
}

bool is_continued(const std::vector<std::string_view>& lines, std::size_t number) {
  return number + 1 < lines.size() && !lines[number + 1].empty() && stamp_size(lines[number + 1]) == 0;
}

/// RCU's reports have tabs.
std::size_t columns_of(std::string_view line) {
  std::size_t columns = 0;
  for (const char character : line) columns += character == '\t' ? 8 - columns % 8 : 1;
  return columns;
}

/// The width at which a terminal has cut the lines, even inside words; else 0. Only the lines' times can show that:
/// each line that a line without one follows is equally long, but for the log's last.
std::size_t width_of_cuts(const std::vector<std::string_view>& lines) {
  std::vector<std::size_t> widths;
  for (std::size_t number = 0; number < lines.size(); ++number) {
    if (stamp_size(lines[number]) != 0 && is_continued(lines, number)) widths.push_back(columns_of(lines[number]));
  }
  const bool is_even = widths.size() >= 3 && std::ranges::count(widths, widths.front()) + 1 >= std::ssize(widths);
  return is_even ? widths.front() : 0;
}

}  // namespace

std::string take_off_transport(const std::vector<std::string_view>& pasted) {
  std::string plain;
  std::string line;
  const std::size_t width = width_of_cuts(pasted);
  for (std::size_t number = 0; const std::string_view& whole : pasted) {
    const bool is_cut = is_continued(pasted, number++) && width != 0 && columns_of(whole) == width;
    std::string_view rest = whole;
    if (trim(rest).starts_with('>')) consume_while(rest, [](char c) { return c == '>' || is_space(c); });
    const bool is_soft_break = rest.ends_with('=') && !rest.ends_with("==") && &whole != &pasted.back();
    rest.remove_suffix(is_soft_break ? 1 : 0);
    while (!rest.empty()) {
      if (const char character = consume_character(rest); character != '\0') line += character;
    }
    plain.append(is_cut || is_soft_break ? "" : std::exchange(line, "")).push_back('\n');
  }
  return plain;
}

std::vector<LogWord> words_of(std::string_view plain) {
  std::vector<LogWord> words;
  for (std::size_t line = 0; !plain.empty();) {
    const std::string_view space = consume_while(plain, is_space);
    line += static_cast<std::size_t>(std::ranges::count(space, '\n'));
    if (!plain.empty()) words.push_back({consume_while(plain, [](char c) { return !is_space(c); }), line});
  }
  return words;
}

std::string joined(std::span<const LogWord> words) {
  std::string text;
  for (const LogWord& word : words) text.append(text.empty() ? "" : " ").append(word.text);
  return text;
}

}  // namespace probeline
