#include "spec/condition.h"

#include <arpa/inet.h>

#include <array>

#include "base/errno_names.h"
#include "base/text.h"
#include "spec/grammar.h"

namespace probeline {
namespace {

constexpr int deepest = 32;
constexpr std::size_t longest_condition = 4096;

bool consume_token(std::string_view& text, std::string_view token) {
  text = trim(text);
  return consume(text, token);
}

std::optional<Relation> consume_relation(std::string_view& text) {
  using enum Relation;
  constexpr std::array<std::pair<std::string_view, Relation>, 8> signs{{{"==", equal},
                                                                        {"!=", not_equal},
                                                                        {"<=", less_or_equal},
                                                                        {">=", greater_or_equal},
                                                                        {"<", less},
                                                                        {">", greater},
                                                                        {"=", equal},
                                                                        {"&", shares_bits}}};
  for (const auto& [sign, relation] : signs) {
    if (!trim(text).starts_with("&&") && consume_token(text, sign)) return relation;
  }
  return std::nullopt;
}

std::optional<Term> parse_constant(std::string_view word) {
  const bool is_negative = consume(word, "-");
  std::optional<std::uint64_t> number = parse_number(word);
  if (const auto code = errno_by_name(word); code && is_negative) number = *code;
  if (word == "NULL" || word == "false" || word == "true") number = word == "true" ? 1 : 0;
  if (std::uint32_t address = 0; inet_pton(AF_INET, std::string(word).c_str(), &address) == 1) number = address;
  if (!number) return std::nullopt;
  return Term{.number = is_negative ? -*number : *number, .is_negative = is_negative};
}

Result<Term> parse_string(std::string_view& text) {
  const char quote = text.front();
  Term term{.kind = Term::Kind::string};
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == quote) {
      text.remove_prefix(at + 1);
      return term;
    }
    const bool is_escaped = text[at] == '\\' && at + 1 < text.size();
    const char c = text[at += is_escaped ? 1 : 0];
    term.string += is_escaped && c == 'n' ? '\n' : is_escaped && c == 't' ? '\t' : c;
  }
  return semantic_error("The quote in {} is not closed.", text);
}

/// Where the term that starts a text ends. At its top, it has only the operators that bind tighter than a comparison.
std::size_t end_of_term(std::string_view text) {
  const auto is_shift = [](std::string_view rest) { return rest.starts_with("<<") || rest.starts_with(">>"); };
  std::size_t end = 0;
  bool wants_operand = true;
  for (int depth = 0; end < text.size(); ++end) {
    const std::string_view rest = text.substr(end), sign = rest.substr(0, 1);
    if (is_space(rest.front())) continue;
    const bool is_pair = rest.starts_with("->") || is_shift(rest);
    const bool starts_word = !wants_operand && is_space(text[end - 1]) && is_word_character(rest.front());
    if (depth == 0 && !is_pair && (starts_word || contains(wants_operand ? "=!<>|)" : "=!<>|)&^", sign))) break;
    depth += contains("([", sign) ? 1 : contains(")]", sign) ? -1 : 0;
    // A cast's operand follows its parenthesis.
    wants_operand =
        is_pair || contains("+-*/%&~", sign) ||
        (sign == ")" && (trim(text.substr(0, end)).ends_with('*') || !trim(rest.substr(1)).starts_with('&')));
    end += is_pair ? 1 : 0;
  }
  return end;
}

Result<Term> parse_term(std::string_view& text) {
  text = trim(text);
  if (text.starts_with('"') || text.starts_with('\'')) return parse_string(text);
  const std::size_t end = end_of_term(text);
  const std::string_view word = trim(text.substr(0, end));
  if (word.empty())
    return semantic_error("The condition lacks a value {}.",
                          text.empty() ? "at its end" : fmt::format("before '{}'", text));
  text.remove_prefix(end);
  if (auto constant = parse_constant(word)) return *constant;
  return Term{.kind = Term::Kind::argument, .argument = TRY(parse_argument(word))};
}

/// Whether a text starts with parentheses around a condition, and not with a term such as `(a & 3)` in `(a & 3) == 1`.
bool starts_with_group(std::string_view text) {
  if (!consume_token(text, "(")) return false;
  std::size_t end = 0;
  for (int depth = 1; depth != 0 && end < text.size(); ++end) {
    if (text[end] == '"' || text[end] == '\'') return true;
    depth += text[end] == '(' ? 1 : text[end] == ')' ? -1 : 0;
  }
  const std::string_view rest = trim(text.substr(end));
  return rest.empty() || rest.starts_with(')') || rest.starts_with("&&") || rest.starts_with("||");
}

Result<Condition> parse_list(std::string_view& text, Condition::Kind kind, int depth);

Result<Condition> parse_simple(std::string_view& text, int depth) {
  if (depth > deepest) return semantic_error("The condition is nested more than {} deep.", deepest);
  if (consume_token(text, "!"))
    return Condition{.kind = Condition::Kind::negation, .parts = {TRY(parse_simple(text, depth + 1))}};
  if (starts_with_group(text) && consume_token(text, "(")) {
    Condition inner = TRY(parse_list(text, Condition::Kind::any, depth + 1));
    if (!consume_token(text, ")")) return semantic_error("The condition lacks a ')'.");
    return inner;
  }
  Condition comparison{.left = TRY(parse_term(text))};
  if (const auto relation = consume_relation(text)) {
    comparison.relation = *relation;
    comparison.right = TRY(parse_term(text));
  }
  return comparison;
}

Result<Condition> parse_list(std::string_view& text, Condition::Kind kind, int depth) {
  const bool is_any = kind == Condition::Kind::any;
  Condition list{.kind = kind};
  do {
    list.parts.push_back(TRY(is_any ? parse_list(text, Condition::Kind::all, depth) : parse_simple(text, depth)));
  } while (consume_token(text, is_any ? "||" : "&&"));
  return list.parts.size() == 1 ? std::move(list.parts.front()) : std::move(list);
}

}  // namespace

Result<Condition> parse_condition(std::string_view text) {
  if (text.size() > longest_condition)
    return semantic_error("The condition is over {} characters long.", longest_condition);
  Condition condition = TRY(parse_list(text, Condition::Kind::any, 0));
  if (!trim(text).empty())
    return semantic_error(
        "The condition cannot go on with '{}'. It takes == != < <= > >= & && || and !; put | and ^ in parentheses.",
        trim(text));
  return condition;
}

Result<std::pair<Relation, std::int64_t>> parse_wanted_return(std::string_view text) {
  std::string_view rest = text;
  const Relation relation = consume_relation(rest).value_or(Relation::equal);
  rest = trim(rest);
  if (const auto constant = parse_constant(rest))
    return std::pair(relation, static_cast<std::int64_t>(constant->number));
  consume(rest, "-");
  if (const auto code = errno_by_name(rest)) return std::pair(relation, -std::int64_t{*code});
  return semantic_error("'{}' is no return value. Give one like EINVAL, -22, 0 or '<0'.", text);
}

}  // namespace probeline
