#include "c/expressions.h"

#include <fmt/format.h>

#include <algorithm>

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

}  // namespace

std::vector<std::string> objects_in(Tokens tokens) {
  std::vector<std::string> objects;
  add_objects(parse_expression(tokens), tokens, objects);
  return objects;
}

}  // namespace probeline
