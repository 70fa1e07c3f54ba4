#include "statements/c_expressions.h"

#include <algorithm>

#include "base/text.h"

namespace probeline {
namespace {

bool ends_value(const Token& token) { return token.kind != Token::Kind::punctuation || token.is(")") || token.is("]"); }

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
      text.insert(0, "*");
    if (!goes_on && std::ranges::count(objects, text) == 0) objects.push_back(std::move(text));
  }
  return objects;
}

}  // namespace probeline
