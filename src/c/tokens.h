// The tokens of C, as it is written: macros are not expanded.
#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace probeline {

/// Both count from 1, and columns count bytes, as compilers do in DWARF.
struct SourcePoint {
  std::uint32_t line = 0;
  std::uint32_t column = 0;

  friend auto operator<=>(const SourcePoint&, const SourcePoint&) = default;  // NOLINT(modernize-use-nullptr)
};

struct Token {
  enum class Kind { word, literal, punctuation };

  Kind kind = Kind::punctuation;
  std::string_view text;
  SourcePoint start;

  bool is(std::string_view wanted) const { return text == wanted; }
  bool is_word() const { return kind == Kind::word; }
  /// 1 for an opening bracket of any kind, -1 for a closing one.
  int nesting() const;
};

using Tokens = std::span<const Token>;

/// They point into the text. Directives are tokens like any other.
std::vector<Token> tokens_of_text(std::string_view text);

/// Whether the compiler made anything of the lines between two, which is how the arm of an `#if` is chosen.
using HasCode = std::function<bool(std::uint32_t after, std::uint32_t before)>;

/// From the line of a function's name through its closing brace. Empty if no body follows.
std::vector<Token> tokens_of_function(std::span<const std::string_view> lines, std::uint32_t first_line,
                                      const HasCode& has_code);

/// The bodies of the macros that a file defines above a line, by name.
using Macros = std::map<std::string_view, std::vector<Token>>;
Macros macros_above(std::span<const std::string_view> lines, std::uint32_t line);

/// The index of the bracket that closes the one at `open`, or the size.
std::size_t closing_bracket(Tokens tokens, std::size_t open);
/// The index of the first such token outside brackets, or of a bracket that closes none of the tokens, or the size.
std::size_t find_outside_brackets(Tokens tokens, std::string_view wanted);
/// The arguments of a call, from what is between its parentheses.
std::vector<Tokens> split_at_commas(Tokens tokens);

/// From the first through the last, with all that is between them.
std::string_view text_of(Tokens tokens);
/// On one line, with a space wherever the source has any.
std::string spelling(Tokens tokens);

}  // namespace probeline
