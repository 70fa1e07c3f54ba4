#include "c/expressions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace probeline {
namespace {

bool ends_value(const Token& token) { return token.kind != Token::Kind::punctuation || token.is(")") || token.is("]"); }

/// Without parentheses and hints around all of it.
Tokens bare(Tokens tokens) {
  const std::size_t open = !tokens.empty() && (tokens[0].is("likely") || tokens[0].is("unlikely")) ? 1 : 0;
  const bool is_wrapped =
      tokens.size() > open + 2 && tokens[open].is("(") && closing_bracket(tokens, open) + 1 == tokens.size();
  return is_wrapped ? bare(tokens.subspan(open + 1, tokens.size() - open - 2)) : tokens;
}

std::vector<Tokens> split_at(Tokens tokens, std::string_view separator) {
  std::vector<Tokens> parts;
  std::size_t first = 0;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at].nesting() > 0) at = closing_bracket(tokens, at);
    if (at < tokens.size() && tokens[at].is(separator)) parts.push_back(bare(tokens.subspan(first, at - first)));
    if (at < tokens.size() && tokens[at].is(separator)) first = at + 1;
  }
  parts.push_back(bare(tokens.subspan(first)));
  return parts;
}

std::optional<std::int64_t> number_of(Tokens tokens, const ObjectValue& value_of) {
  std::string text = spelling(tokens);
  std::erase(text, ' ');
  const auto number = text == "NULL" ? 0 : parse_signed(text);
  return number ? number : value_of(text);
}

}  // namespace

std::vector<std::string> objects_in(Tokens tokens) {
  std::vector<std::string> objects;
  for (std::size_t first = 0; first < tokens.size(); ++first) {
    if (!tokens[first].is_word() || (first > 0 && (tokens[first - 1].is("->") || tokens[first - 1].is(".")))) continue;
    std::string text(tokens[first].text);
    std::size_t end = first + 1;
    for (; end + 1 < tokens.size(); end += 2) {
      const bool is_index = end + 2 < tokens.size() && tokens[end].is("[") && is_digit(tokens[end + 1].text.front()) &&
                            tokens[end + 2].is("]");
      if (!is_index && !tokens[end].is("->") && !tokens[end].is(".")) break;
      text.append(tokens[end].text).append(tokens[end + 1].text).append(is_index ? "]" : "");
      if (is_index) ++end;
    }
    const bool goes_on = end < tokens.size() && (tokens[end].is("(") || tokens[end].is("["));
    if (!goes_on && first > 0 && tokens[first - 1].is("*") && (first == 1 || !ends_value(tokens[first - 2])))
      text = fmt::format("*{}", text);
    if (!goes_on && std::ranges::count(objects, text) == 0) objects.push_back(std::move(text));
  }
  return objects;
}

Operands split_operands(Tokens tokens) {
  tokens = bare(tokens);
  if (split_at(tokens, "?").size() > 1) return {{tokens}};
  std::vector<Tokens> parts = split_at(tokens, "||");
  return parts.size() > 1 ? Operands{std::move(parts), true} : Operands{split_at(tokens, "&&"), false};
}

std::optional<bool> truth_of(Tokens tokens, const ObjectValue& value_of) {
  constexpr auto relations = std::to_array<std::string_view>({"==", "!=", "<", "<=", ">", ">="});
  for (std::size_t index = 0; index < relations.size(); ++index) {
    const std::vector<Tokens> sides = split_at(tokens, relations.at(index));
    if (sides.size() == 1) continue;
    const auto a = number_of(sides[0], value_of);
    const auto b = number_of(sides[1], value_of);
    if (sides.size() > 2 || !a || !b || (index > 1 && (*b < 0 || (*a < 0 && sides[1].back().is_word()))))
      return std::nullopt;
    return std::array{*a == *b, *a != *b, (*a < *b), *a <= *b, (*a > *b), *a >= *b}.at(index);
  }
  const bool is_negated = !tokens.empty() && tokens.front().is("!");
  const auto number = number_of(bare(tokens.subspan(is_negated ? 1 : 0)), value_of);
  return number ? std::optional((*number != 0) != is_negated) : std::nullopt;
}

}  // namespace probeline
