#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace probeline {

inline constexpr std::string_view whitespace = " \t\r\n\v\f";

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_hex_digit(char c) { return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F'); }
constexpr bool is_word_character(char c) { return is_letter(c) || is_digit(c) || c == '_'; }
constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
inline bool contains_one_of(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}
constexpr bool contains_any(std::string_view text, std::string_view characters) {
  return text.find_first_of(characters) != std::string_view::npos;
}
/// Gives the text up to the first of `stops`, or all of it.
constexpr std::string_view before_any(std::string_view text, std::string_view stops) {
  return text.substr(0, text.find_first_of(stops));
}

bool is_identifier(std::string_view text);
std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);

/// Removes `prefix` from the front of `text`, if it is there.
bool consume(std::string_view& text, std::string_view prefix);
/// Removes and returns the longest front of `text` whose characters all pass.
std::string_view consume_while(std::string_view& text, bool (*passes)(char));

/// The non-empty parts between any of `separators`.
std::vector<std::string_view> split(std::string_view text, std::string_view separators = whitespace);
/// Every line, blank ones too, without its LF, CRLF or CR, and without a byte order mark before the first.
std::vector<std::string_view> split_lines(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
/// "a, b, c and 4 more".
std::string list_some(const std::vector<std::string>& parts, std::size_t most);
/// "1 site", "2 sites".
std::string counted(std::size_t count, std::string_view noun, std::string_view plural = {});

/// All of `text` as a number in C notation.
std::optional<std::uint64_t> parse_number(std::string_view text);
/// It takes a sign before the number.
std::optional<std::int64_t> parse_signed(std::string_view text);
std::optional<std::uint64_t> parse_decimal(std::string_view text);
/// The `0x` may be left out.
std::optional<std::uint64_t> parse_hex(std::string_view text);

inline bool is_glob(std::string_view pattern) { return contains_any(pattern, "*?["); }
bool glob_matches(const std::string& pattern, std::string_view text);

/// Collects the names that someone who typed `wanted` may have meant.
class SimilarNames {
 public:
  explicit SimilarNames(std::string_view wanted) : wanted_(to_lower(wanted)) {}
  /// Offers `shown`, judged by its part `name`.
  void consider(std::string_view name, std::string_view shown);
  void consider(std::string_view name) { consider(name, name); }
  /// "Did you mean a, b?", or nothing.
  std::string suggestion() const;

 private:
  std::string wanted_;
  std::vector<std::pair<std::size_t, std::string>> by_distance_;
};

/// Quoted if a shell would take it for more than one plain word.
std::string shell_word(std::string_view word);

}  // namespace probeline
