#include "spec/filter.h"

#include <algorithm>

#include "base/text.h"

namespace probeline {
namespace {

constexpr int deepest_nesting = 64;

bool consume_token(std::string_view& text, char token) {
  text = trim(text);
  return consume(text, {&token, 1});
}

std::string_view consume_glob(std::string_view& text) {
  std::size_t end = 0;
  for (; end < text.size() && !is_space(text[end]) && !contains_any(text.substr(end, 1), "!&|()"); ++end) {
    if (text[end] == '\\' || text.substr(end).starts_with("[!")) ++end;
  }
  const std::string_view glob = text.substr(0, end);
  text.remove_prefix(glob.size());
  return glob;
}

}  // namespace

Result<Filter> Filter::parse(std::string_view text) {
  Filter filter;
  std::string_view rest = text;
  auto parsed = filter.parse_list(rest, '|', 0);
  if (parsed && !trim(rest).empty()) parsed = fail(ErrorKind::invalid, "expected '&' or '|'");
  if (!parsed) {
    return fail(ErrorKind::invalid, "Filter parse error at {} of \"{}\": {}.", rest.data() - text.data() + 1, text,
                parsed.error());
  }
  return filter;
}

Result<void> Filter::parse_list(std::string_view& text, char operation, int depth) {
  const auto parse_item = [&] { return operation == '|' ? parse_list(text, '&', depth) : parse_operand(text, depth); };
  TRY(parse_item());
  while (consume_token(text, operation)) {
    TRY(parse_item());
    postfix_.push_back({operation, {}});
  }
  return {};
}

Result<void> Filter::parse_operand(std::string_view& text, int depth) {
  if (depth > deepest_nesting) return fail(ErrorKind::invalid, "nested more than {} deep", deepest_nesting);
  if (consume_token(text, '!')) {
    TRY(parse_operand(text, depth + 1));
    postfix_.push_back({'!', {}});
  } else if (consume_token(text, '(')) {
    TRY(parse_list(text, '|', depth + 1));
    if (!consume_token(text, ')')) return fail(ErrorKind::invalid, "expected ')'");
  } else {
    postfix_.push_back({0, std::string(consume_glob(text))});
    if (postfix_.back().glob.empty()) return fail(ErrorKind::invalid, "expected a name or pattern");
  }
  return {};
}

bool Filter::matches(std::initializer_list<std::string_view> names) const {
  std::vector<bool> stack;
  for (const Step& step : postfix_) {
    if (step.operation == 0) {
      stack.push_back(std::ranges::any_of(names, [&](std::string_view name) { return glob_matches(step.glob, name); }));
    } else if (step.operation == '!') {
      stack.back() = !stack.back();
    } else {
      const bool right = stack.back();
      stack.pop_back();
      stack.back() = step.operation == '&' ? stack.back() && right : stack.back() || right;
    }
  }
  return stack.back();
}

}  // namespace probeline
