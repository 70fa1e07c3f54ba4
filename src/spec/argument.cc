#include "spec/argument.h"

#include <algorithm>

#include "base/text.h"
#include "spec/grammar.h"

namespace probeline {
namespace {

constexpr std::size_t longest_expression = 1024;

}  // namespace

std::string default_name(const Argument& argument) {
  if (argument.kind == Argument::Kind::raw)
    return argument.expression.substr(is_identifier(argument.expression.substr(1)) ? 1 : 0);
  // A condition or a key that says `count` must not get `count >> 12`.
  const Syntax& syntax = argument.syntax;
  if (syntax.is_calculated())
    return fmt::format("{}_expr", default_name({.kind = argument.kind,
                                                .variable = syntax.operands.front().variable(),
                                                .syntax = syntax.operands.front().without_calculation()}));
  if (std::string member = syntax.last_member(); !member.empty()) return member;
  if (argument.variable.empty() || argument.variable == "$retval")
    return argument.variable.empty() ? "value" : "retval";
  if (argument.type.empty() || !argument.syntax.operands.empty()) return argument.variable;
  std::string name = argument.variable + "_" + argument.type;
  std::ranges::replace_if(
      name, [](char c) { return !is_word_character(c); }, '_');
  return name;
}

Result<Argument> parse_argument(std::string_view word) {
  if (word.size() > longest_expression)
    return semantic_error("An argument is over {} characters long.", longest_expression);
  Argument argument{.text = std::string(word)};
  if (word == "$params" || word == "$vars") {
    argument.kind = word == "$vars" ? Argument::Kind::variables : Argument::Kind::parameters;
    return argument;
  }
  if (const std::string_view name = before_any(word, "=\""); word.substr(name.size()).starts_with('=')) {
    if (!is_identifier(name)) return semantic_error("Argument name '{}' must follow C symbol-naming rule.", name);
    argument.name = name;
    word.remove_prefix(name.size() + 1);
  }
  if (word.size() > 5 && word.ends_with("@user")) {
    argument.reads_user_memory = true;
    word.remove_suffix(5);
  }
  if (const std::size_t colon = word.find(':', word.rfind('"') + 1); colon != std::string_view::npos) {
    argument.type = word.substr(colon + 1);
    if (argument.type.empty()) return semantic_error("'{}' has no type after ':'.", argument.text);
    word = word.substr(0, colon);
  }
  if (word.empty()) return semantic_error("'{}' has nothing to record.", argument.text);
  argument.expression = word;

  if (is_word_character(word.front()) || contains_any(word.substr(0, 1), "*&(~") ||
      (word.starts_with("$retval") && word != "$retval")) {
    argument.kind = Argument::Kind::variable;
    argument.syntax = TRY(parse_syntax(word));
    argument.variable = argument.syntax.variable();
  }
  return argument;
}

}  // namespace probeline
