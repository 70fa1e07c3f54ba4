#include "spec/argument.h"

#include <algorithm>

#include "base/text.h"
#include "spec/grammar.h"

namespace probeline {
namespace {

constexpr std::size_t longest_expression = 1024;
constexpr int most_operations = 256;

/// Whether a probe can work it out, if it can its operands.
bool is_fetchable(const Syntax& syntax) {
  using enum Syntax::Kind;
  switch (syntax.kind) {
    case unary:
      return contains("* & - ~", syntax.text);
    case binary:
      return std::ranges::count(split("| ^ & << >> + - * / %"), syntax.text) != 0;
    case call:
      return !syntax.text.empty() && syntax.operands.size() == 1;
    case name:
      return syntax.text == "$retval" || is_identifier(syntax.text);
    default:
      return syntax.kind == number || syntax.kind == member || syntax.kind == index || syntax.kind == cast ||
             syntax.kind == container;
  }
}

Failure refusal(std::string_view text, const SyntaxError& error) {
  using enum SyntaxError::Kind;
  switch (error.kind) {
    case lacks_token:
      return semantic_error("'{}' lacks a '{}'.", text, error.token);
    case lacks_operand:
      return semantic_error("'{}' names no variable.", text);
    case lacks_member:
      return semantic_error("'{}' lacks a member's name.", text);
    case bad_number:
      return semantic_error("In '{}', {} is neither a name nor a number.", text, error.token);
    case too_deep:
      return semantic_error("'{}' is nested too deep.", text);
    case too_long:
      return semantic_error("'{}' has over {} operations.", text, most_operations);
    default:
      return semantic_error("Argument parse error at '{}'.", std::string_view(error.token.begin(), text.end()));
  }
}

/// All of `text` has to be one expression that a probe can work out.
Result<Syntax> parse_fetchable(std::string_view text) {
  const std::vector<Token> tokens = TRY(tokens_of_spec(text));
  std::optional<SyntaxError> error;
  Syntax syntax = parse_expression(tokens, &error);
  int operations = 0;
  syntax.for_each([&](const Syntax& part) {
    if (!part.operands.empty() && ++operations > most_operations && !error) error = {SyntaxError::Kind::too_long};
    if (error || is_fetchable(part)) return;
    // An operator is behind the operand that it starts with, and the parentheses of that.
    std::size_t at = part.first;
    if (part.kind != Syntax::Kind::call && part.operands.size() > 1) at = part.operands.front().end;
    while (tokens[at].is(")")) ++at;
    error = {SyntaxError::Kind::unexpected_token, tokens[at].text};
  });
  if (error) return refusal(text, *error);
  return syntax;
}

}  // namespace

Result<std::vector<Token>> tokens_of_spec(std::string_view text) {
  std::vector<Token> tokens = tokens_of_text(text);
  text = trim(text);
  for (auto token = tokens.begin(); token != tokens.end() && token->text.data() == text.data(); ++token)
    text = trim(text.substr(token->text.size()));
  if (!text.empty()) return semantic_error("Argument parse error at '{}'.", text);
  return tokens;
}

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
    argument.syntax = TRY(parse_fetchable(word));
    argument.variable = argument.syntax.variable();
  }
  return argument;
}

}  // namespace probeline
