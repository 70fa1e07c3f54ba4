// Taking apart the lines that other tools print.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <string_view>

namespace audit {

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// What follows the first `mark`; empty if there is none.
inline std::string_view after(std::string_view text, std::string_view mark) {
  const auto at = text.find(mark);
  return at == std::string_view::npos ? std::string_view{} : text.substr(at + mark.size());
}

/// What follows the last `mark`; all of the text if there is none.
inline std::string_view after_last(std::string_view text, std::string_view mark) {
  const auto at = text.rfind(mark);
  return at == std::string_view::npos ? text : text.substr(at + mark.size());
}

inline std::string_view before(std::string_view text, std::string_view mark) { return text.substr(0, text.find(mark)); }

/// Removes the first word from `text` and returns it.
inline std::string_view take_word(std::string_view& text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t'; };
  const auto* first = std::find_if_not(text.begin(), text.end(), blank);
  const auto* last = std::find_if(first, text.end(), blank);
  text = {last, text.end()};
  return {first, last};
}

/// The number that the text starts with. It throws, so that a change in a tool's output cannot pass as zeros.
inline std::uint64_t number(std::string_view text, int base = 10) {
  std::string_view digits = take_word(text);
  if (digits.starts_with("0x")) {
    digits.remove_prefix(2);
    base = 16;
  }
  std::uint64_t value = 0;
  if (std::from_chars(digits.begin(), digits.end(), value, base).ec != std::errc{}) {
    throw std::runtime_error("not a number: '" + std::string(digits) + "'");
  }
  return value;
}

/// A path as it is in the source tree, such as `fs/open.c`. Debian builds in `debian/build/NAME` inside the tree, and
/// 6.1's assembler writes absolute paths.
inline std::string source_path(std::string_view path) {
  if (path.starts_with("/build/")) path = after(after(path, "/linux-"), "/");
  while (path.starts_with("debian/build/")) path = after(after(path, "debian/build/"), "/");
  return std::filesystem::path(path).lexically_normal().string();
}

/// The audit knows the rules for C and assembly only.
inline bool is_rust(std::string_view path) { return path.ends_with(".rs"); }

}  // namespace audit
