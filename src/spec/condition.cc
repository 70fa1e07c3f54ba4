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

bool take(Tokens& tokens, std::string_view wanted) {
  const bool is_there = !tokens.empty() && tokens.front().is(wanted);
  if (is_there) tokens = tokens.subspan(1);
  return is_there;
}

std::optional<Relation> relation_of(std::string_view text) {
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
    if (text == sign) return relation;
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

Result<Term> parse_string(std::string_view text) {
  Term term{.kind = Term::Kind::string};
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == text.front()) return term;
    const bool is_escaped = text[at] == '\\' && at + 1 < text.size();
    const char c = text[at += is_escaped ? 1 : 0];
    term.string += is_escaped && c == 'n' ? '\n' : is_escaped && c == 't' ? '\t' : c;
  }
  return semantic_error("The quote in {} is not closed.", text);
}

/// A term is an argument, so it need not be C: `+8(%di):u32`. Outside brackets, it has only the operators that bind
/// tighter than a comparison.
std::size_t end_of_term(Tokens tokens) {
  std::size_t end = 0;
  for (; end < tokens.size(); end = closing_bracket(tokens, end) + 1) {
    const Token& token = tokens[end];
    // The operand of a cast to a pointer may start with `&`.
    const bool is_after_value = end > 0 && (tokens[end - 1].kind != Token::Kind::punctuation ||
                                            (tokens[end - 1].nesting() < 0 && !tokens[end - 2].is("*")));
    const bool is_second_word = is_after_value && token.kind != Token::Kind::punctuation && !tokens[end - 1].is(")");
    const bool is_loose = token.is("&")
                              ? is_after_value
                              : relation_of(token.text) || std::ranges::count(split("! | ^ || &&"), token.text) != 0;
    if (is_second_word || is_loose || token.nesting() < 0) break;
  }
  return std::min(end, tokens.size());
}

Result<Term> parse_term(Tokens& tokens) {
  const bool is_string = !tokens.empty() && contains_any(tokens.front().text, "\"'");
  const std::size_t end = is_string ? 1 : end_of_term(tokens);
  if (end == 0)
    return semantic_error("The condition lacks a value {}.",
                          tokens.empty() ? "at its end" : fmt::format("before '{}'", text_of(tokens)));
  const std::string_view word = text_of(tokens.first(end));
  tokens = tokens.subspan(end);
  if (is_string) return parse_string(word);
  if (auto constant = parse_constant(word)) return *constant;
  return Term{.kind = Term::Kind::argument, .argument = TRY(parse_argument(word))};
}

/// Whether parentheses around a condition come first, and not a term such as `(a & 3)` in `(a & 3) == 1`.
bool starts_with_group(Tokens tokens) {
  if (tokens.empty() || !tokens.front().is("(")) return false;
  Tokens rest = tokens.subspan(std::min(closing_bracket(tokens, 0) + 1, tokens.size()));
  return rest.empty() || take(rest, ")") || take(rest, "&&") || take(rest, "||");
}

Result<Condition> parse_list(Tokens& tokens, Condition::Kind kind, int depth);

Result<Condition> parse_simple(Tokens& tokens, int depth) {
  if (depth > deepest) return semantic_error("The condition is nested more than {} deep.", deepest);
  if (take(tokens, "!"))
    return Condition{.kind = Condition::Kind::negation, .parts = {TRY(parse_simple(tokens, depth + 1))}};
  if (starts_with_group(tokens) && take(tokens, "(")) {
    Condition inner = TRY(parse_list(tokens, Condition::Kind::any, depth + 1));
    if (!take(tokens, ")")) return semantic_error("The condition lacks a ')'.");
    return inner;
  }
  Condition comparison{.left = TRY(parse_term(tokens))};
  if (const auto relation = relation_of(tokens.empty() ? "" : tokens.front().text)) {
    tokens = tokens.subspan(1);
    comparison.relation = *relation;
    comparison.right = TRY(parse_term(tokens));
  }
  return comparison;
}

Result<Condition> parse_list(Tokens& tokens, Condition::Kind kind, int depth) {
  const bool is_any = kind == Condition::Kind::any;
  Condition list{.kind = kind};
  do {
    list.parts.push_back(TRY(is_any ? parse_list(tokens, Condition::Kind::all, depth) : parse_simple(tokens, depth)));
  } while (take(tokens, is_any ? "||" : "&&"));
  return list.parts.size() == 1 ? std::move(list.parts.front()) : std::move(list);
}

}  // namespace

Result<Condition> parse_condition(std::string_view text) {
  if (text.size() > longest_condition)
    return semantic_error("The condition is over {} characters long.", longest_condition);
  const std::vector<Token> tokens = TRY(tokens_of_spec(text));
  Tokens rest = tokens;
  Condition condition = TRY(parse_list(rest, Condition::Kind::any, 0));
  if (!rest.empty())
    return semantic_error(
        "The condition cannot go on with '{}'. It takes == != < <= > >= & && || and !; put | and ^ in parentheses.",
        text_of(rest));
  return condition;
}

Result<std::pair<Relation, std::int64_t>> parse_wanted_return(std::string_view text) {
  std::string_view rest = trim(text);
  const std::string_view sign = rest.substr(0, rest.find_first_not_of("=!<>&"));
  if (relation_of(sign)) rest = trim(rest.substr(sign.size()));
  const Relation relation = relation_of(sign).value_or(Relation::equal);
  if (const auto constant = parse_constant(rest))
    return std::pair(relation, static_cast<std::int64_t>(constant->number));
  consume(rest, "-");
  if (const auto code = errno_by_name(rest)) return std::pair(relation, -std::int64_t{*code});
  return semantic_error("'{}' is no return value. Give one like EINVAL, -22, 0 or '<0'.", text);
}

}  // namespace probeline
