#include "spec/argument.h"

#include <algorithm>

#include "base/text.h"
#include "spec/grammar.h"

namespace probeline {
namespace {

constexpr std::size_t longest_expression = 1024;

Result<Access> parse_index(std::string_view& text) {
  const bool is_negative = consume(text, "-");
  const auto number = parse_number(consume_while(text, is_word_character));
  if (!number || *number > INT32_MAX || !consume(text, "]")) return semantic_error("Array index must be a number.");
  const auto index = static_cast<std::int64_t>(*number);
  return Access{.kind = Access::Kind::index, .index = is_negative ? -index : index};
}

/// C's unary and postfix expressions: `*p`, `&a->b`, `(*p)[2].c`.
Result<void> parse_expression(std::string_view& text, Argument& argument) {
  if (const bool is_address = text.starts_with('&'); is_address || text.starts_with('*')) {
    text.remove_prefix(1);
    TRY(parse_expression(text, argument));
    argument.path.push_back({.kind = is_address ? Access::Kind::address_of : Access::Kind::dereference});
    return {};
  }
  if (consume(text, "(")) {
    TRY(parse_expression(text, argument));
    if (!consume(text, ")"))
      return semantic_error("'{}' lacks a ')'. For a C cast, write +OFFSET(...):TYPE.", argument.text);
  } else {
    argument.variable = consume_while(text, is_word_character);
    if (!is_identifier(argument.variable)) return semantic_error("'{}' names no variable.", argument.text);
  }
  while (true) {
    if (consume(text, "[")) {
      argument.path.push_back(TRY(parse_index(text)));
    } else if (consume(text, "->") || consume(text, ".")) {
      argument.path.push_back({.name = std::string(consume_while(text, is_word_character))});
      if (argument.path.back().name.empty()) return semantic_error("'{}' lacks a member's name.", argument.text);
    } else {
      return {};
    }
  }
}

}  // namespace

std::string default_name(const Argument& argument) {
  if (argument.kind == Argument::Kind::raw)
    return argument.expression.substr(is_identifier(argument.expression.substr(1)) ? 1 : 0);
  const auto last =
      std::find_if(argument.path.rbegin(), argument.path.rend(), [](const Access& step) { return !step.name.empty(); });
  if (last != argument.path.rend()) return last->name;
  if (argument.type.empty() || !argument.path.empty()) return argument.variable;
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

  if (is_letter(word.front()) || contains_any(word.substr(0, 1), "_*&(")) {
    argument.kind = Argument::Kind::variable;
    TRY(parse_expression(word, argument));
    if (!word.empty()) return semantic_error("Argument parse error at '{}'.", word);
  }
  return argument;
}

}  // namespace probeline
