#include "c/expressions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "c/syntax.h"

namespace probeline {
namespace {

/// A variable with its members and constant indices, and else empty.
std::string path_of(const Syntax& syntax, Tokens tokens) {
  if (syntax.kind == Syntax::Kind::name) return syntax.text;
  const bool is_element = syntax.kind == Syntax::Kind::index && syntax.operands.back().kind == Syntax::Kind::number;
  const std::string outer =
      is_element || syntax.kind == Syntax::Kind::member ? path_of(syntax.operands.front(), tokens) : "";
  if (outer.empty()) return "";
  return is_element ? fmt::format("{}[{}]", outer, syntax.operands.back().number)
                    : fmt::format("{}{}{}", outer, tokens[syntax.end - 2].text, syntax.text);
}

void add_objects(const Syntax& syntax, Tokens tokens, std::vector<std::string>& objects) {
  const bool has_star = syntax.kind == Syntax::Kind::unary && syntax.text == "*";
  if (const std::string path = path_of(has_star ? syntax.operands.front() : syntax, tokens); !path.empty()) {
    const std::string object = has_star ? "*" + path : path;
    if (std::ranges::count(objects, object) == 0) objects.push_back(object);
  } else if (syntax.kind != Syntax::Kind::size_of) {
    // An array or a function that is named is not what is read.
    const bool starts_with_base =
        syntax.kind == Syntax::Kind::index || (syntax.kind == Syntax::Kind::call && syntax.text.empty());
    const bool skips_base = starts_with_base && !path_of(syntax.operands.front(), tokens).empty();
    for (const Syntax& operand : std::span(syntax.operands).subspan(skips_base ? 1 : 0))
      add_objects(operand, tokens, objects);
  }
}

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
  add_objects(parse_expression(tokens), tokens, objects);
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
