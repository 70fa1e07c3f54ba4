#include "base/text.h"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "base/flat_array.h"

namespace probeline {
namespace {

std::optional<std::uint64_t> parse_in_base(std::string_view text, int base) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

bool consume_hex_prefix(std::string_view& text) { return consume(text, "0x") || consume(text, "0X"); }

/// Two letters swapped count as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> previous = row;
  std::vector<std::size_t> earlier = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    earlier.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1), previous[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], earlier[j - 2] + 1);
    }
  }
  return row.back();
}

/// Whether a name is the wanted one with what the kernel's macros add: `__x64_sys_openat`, `kmalloc_noprof`.
bool is_decorated_form(std::string_view name, std::string_view wanted) {
  consume_while(name, [](char c) { return c == '_'; });
  if (consume(name, "x64_") || consume(name, "arm64_"))
    return name == wanted || (consume(name, "sys_") && name == wanted);
  return consume(name, wanted) && (name.empty() || name == "_noprof");
}

}  // namespace

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) && std::ranges::all_of(text, is_word_character);
}

std::string_view trim(std::string_view text) {
  consume_while(text, is_space);
  return text.substr(0, text.find_last_not_of(whitespace) + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view consume_while(std::string_view& text, bool (*passes)(char)) {
  const std::string_view front(text.begin(), std::ranges::find_if_not(text, passes));
  text.remove_prefix(front.size());
  return front;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::string_view part = before_any(text, separators);
    if (!part.empty()) parts.push_back(part);
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  }
  return parts;
}

std::vector<std::string_view> split_lines(std::string_view text) {
  consume(text, "\xef\xbb\xbf");
  const bool has_line_feeds = contains(text, "\n");
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    if (!has_line_feeds) line = before_any(line, "\r");
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    while (line.ends_with('\r')) line.remove_suffix(1);  // A serial console's capture has two.
    lines.push_back(line);
  }
  return lines;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string list_some(const std::vector<std::string>& parts, std::size_t most) {
  if (parts.size() <= most) return join(parts, ", ");
  return fmt::format("{} and {} more", join({parts.data(), parts.data() + most}, ", "), parts.size() - most);
}

std::string counted(std::size_t count, std::string_view noun, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", noun);
  return plural.empty() ? fmt::format("{} {}s", count, noun) : fmt::format("{} {}", count, plural);
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
  if (consume_hex_prefix(text)) return parse_in_base(text, 16);
  return parse_in_base(text, text.starts_with('0') ? 8 : 10);
}

std::optional<std::int64_t> parse_signed(std::string_view text) {
  const bool is_negative = !consume(text, "+") && consume(text, "-");
  const auto number = parse_number(text);
  if (!number) return std::nullopt;
  return static_cast<std::int64_t>(is_negative ? -*number : *number);
}

std::optional<std::uint64_t> parse_decimal(std::string_view text) { return parse_in_base(text, 10); }

std::optional<std::uint64_t> parse_hex(std::string_view text) {
  consume_hex_prefix(text);
  return parse_in_base(text, 16);
}

bool glob_matches(const std::string& pattern, std::string_view text) {
  // Most of a kernel's 100,000 names fail on the literal start, which saves the copy.
  return text.starts_with(before_any(pattern, "*?[\\")) && fnmatch(pattern.c_str(), std::string(text).c_str(), 0) == 0;
}

void SimilarNames::consider(std::string_view name, std::string_view shown) {
  if (is_decorated_form(name, wanted_)) return static_cast<void>(by_distance_.emplace_back(0, shown));
  const std::size_t tolerance = std::clamp<std::size_t>(wanted_.size() / 3, 1, 3);
  const std::size_t gap = std::max(name.size(), wanted_.size()) - std::min(name.size(), wanted_.size());
  const std::size_t distance = gap <= tolerance ? edit_distance(wanted_, to_lower(name)) : gap;
  const bool is_longer_form = wanted_.size() >= 3 && gap <= 2 * wanted_.size() && contains(name, wanted_);
  if (distance <= tolerance || is_longer_form) by_distance_.emplace_back(distance, shown);
}

std::string SimilarNames::suggestion() const {
  constexpr std::size_t most = 5;
  auto ranked = by_distance_;
  sort_unique(ranked);
  std::vector<std::string> names;
  for (auto& [distance, name] : ranked) {
    if (names.size() < most && std::ranges::find(names, name) == names.end()) names.push_back(std::move(name));
  }
  return names.empty() ? "" : fmt::format("Did you mean {}?", join(names, ", "));
}

std::string shell_word(std::string_view word) {
  if (!word.empty() && std::ranges::all_of(word, [](char c) {
        return is_word_character(c) || contains("./-:=@,+%", {&c, 1});
      }))
    return std::string(word);
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string{c};
  return quoted + "'";
}

}  // namespace probeline
