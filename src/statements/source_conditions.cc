#include "statements/source_conditions.h"

#include <algorithm>

#include "base/text.h"

namespace probeline {
namespace {

std::string_view without_comment(std::string_view text) {
  text = trim(text.substr(0, std::min(text.find("//"), text.find("/*"))));
  return text.starts_with("* ") || text.starts_with('#') ? "" : text;
}

}  // namespace

std::vector<std::string> expressions_in(std::string_view text) {
  std::vector<std::string> found;
  for (text = without_comment(text); !text.empty();) {
    std::string expression(consume_while(text, is_word_character));
    while (!expression.empty() && (consume(text, "->") || consume(text, ".")))
      expression.append("->").append(consume_while(text, is_word_character));
    if (expression.empty()) text.remove_prefix(1);
    if (!expression.empty() && !is_digit(expression.front()) && std::ranges::count(found, expression) == 0)
      found.push_back(expression);
  }
  return found;
}

bool names(std::string_view text, std::string_view word) {
  return std::ranges::any_of(expressions_in(text),
                             [&](const std::string& expression) { return before_any(expression, "-") == word; });
}

bool is_plain_statement(std::string_view text) {
  text = without_comment(text);
  return text.ends_with(';') && contains(text, "= ") && !contains_any(text, "(?") && !contains(text, "&&") &&
         !contains(text, "||");
}

}  // namespace probeline
