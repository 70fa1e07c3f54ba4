#include "spec/syntax.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/text.h"
#include "spec/grammar.h"

namespace probeline {
namespace {

using Kind = Syntax::Kind;

constexpr int deepest_expression = 256;

/// From the loosest to the tightest.
constexpr auto binary_operators = std::to_array<std::string_view>({"|", "^", "&", "<< >>", "+ -", "* / %"});

/// C needs the declarations to tell `(a) - 1` from `(u32) -1`. These names are taken for types without them.
bool is_surely_type(std::string_view name) {
  constexpr auto keywords =
      std::to_array<std::string_view>({"bool", "char", "short", "int", "long", "signed", "unsigned"});
  const bool has_width =
      name.size() > 1 && contains("su", name.substr(0, 1)) && parse_decimal(name.substr(1)).value_or(0) >= 8;
  return has_width || name.ends_with("_t") || contains(name, " ") || std::ranges::count(keywords, name) != 0;
}

class SyntaxParser {
 public:
  explicit SyntaxParser(std::string_view text) : whole_(text), rest_(text) {}

  Result<Syntax> parse() {
    Syntax syntax = TRY(binary(0));
    if (!trim(rest_).empty()) return semantic_error("Argument parse error at '{}'.", trim(rest_));
    return syntax;
  }

 private:
  bool take(std::string_view token) {
    rest_ = trim(rest_);
    return consume(rest_, token);
  }

  std::string_view take_word() {
    rest_ = trim(rest_);
    return consume_while(rest_, is_word_character);
  }

  Result<void> expect(std::string_view token) {
    if (take(token)) return {};
    return semantic_error("'{}' lacks a '{}'.", whole_, token);
  }

  Result<Syntax> node(Kind kind, std::string_view text, Syntax first, std::optional<Syntax> second = {}) {
    if (++nodes_ > deepest_expression)
      return semantic_error("'{}' has over {} operations.", whole_, deepest_expression);
    Syntax syntax{kind, std::string(text)};
    syntax.operands.push_back(std::move(first));
    if (second) syntax.operands.push_back(std::move(*second));
    return syntax;
  }

  Result<Syntax> binary(std::size_t level) {
    if (level == binary_operators.size()) return unary();
    Syntax left = TRY(binary(level + 1));
    const std::vector<std::string_view> signs = split(binary_operators.at(level));
    while (true) {
      const auto sign = std::ranges::find_if(signs, [&](std::string_view one) { return take(one); });
      if (sign == signs.end()) return left;
      left = TRY(node(Kind::binary, *sign, std::move(left), TRY(binary(level + 1))));
    }
  }

  /// Without qualifiers: `struct tcp_sock`, `unsigned long`.
  std::string take_type_name() {
    std::vector<std::string> words;
    for (std::string_view word; is_identifier(word = take_word());) {
      if (word != "const" && word != "volatile" && word != "__user" && word != "__rcu") words.emplace_back(word);
    }
    return join(words, " ");
  }

  /// Takes nothing unless it is a cast.
  std::optional<std::pair<std::string, std::uint64_t>> take_cast() {
    const std::string_view before = rest_;
    const std::string name = take("(") ? take_type_name() : "";
    std::uint64_t stars = 0;
    while (take("*")) ++stars;
    const bool is_closed = !name.empty() && take(")") && !(rest_ = trim(rest_)).empty();
    if (is_closed && (stars != 0 || is_word_character(rest_.front()) || contains("($", rest_.substr(0, 1)) ||
                      (is_surely_type(name) && contains("*&-~", rest_.substr(0, 1)) && !rest_.starts_with("->"))))
      return std::pair(name, stars);
    rest_ = before;
    return std::nullopt;
  }

  Result<Syntax> unary() {
    if (++depth_ > deepest_expression / 4) return semantic_error("'{}' is nested too deep.", whole_);
    auto syntax = prefixed();
    --depth_;
    return syntax;
  }

  Result<Syntax> prefixed() {
    for (const std::string_view sign : {"*", "&", "-", "~"}) {
      if (take(sign)) return node(Kind::unary, sign, TRY(unary()));
    }
    const auto type = take_cast();
    if (!type) return with_postfixes(TRY(primary()));
    Syntax cast = TRY(node(Kind::cast, type->first, TRY(unary())));
    cast.number = type->second;
    return cast;
  }

  Result<Syntax> member_of(Syntax record) {
    const std::string_view name = take_word();
    if (name.empty()) return semantic_error("'{}' lacks a member's name.", whole_);
    return node(Kind::member, name, std::move(record));
  }

  Result<Syntax> with_postfixes(Syntax syntax) {
    while (true) {
      if (take("[")) {
        syntax = TRY(node(Kind::index, "", std::move(syntax), TRY(binary(0))));
        TRY(expect("]"));
      } else if (take("->") || take(".")) {
        syntax = TRY(member_of(std::move(syntax)));
      } else {
        return syntax;
      }
    }
  }

  Result<Syntax> call_of(std::string_view function) {
    Syntax argument = TRY(binary(0));
    if (function != "container_of" && function != "list_entry") return node(Kind::call, function, std::move(argument));
    TRY(expect(","));
    const std::string type = take_type_name();
    TRY(expect(","));
    return node(Kind::container, type, std::move(argument), TRY(with_postfixes(TRY(member_of({Kind::number})))));
  }

  Result<Syntax> primary() {
    if (take("$retval")) return Syntax{Kind::name, "$retval"};
    const std::string_view word = take_word();
    if (const auto number = parse_number(word.substr(0, word.find_last_not_of("uUlL") + 1)))
      return Syntax{Kind::number, to_lower(word), *number};
    if (!word.empty() && !is_identifier(word))
      return semantic_error("In '{}', {} is neither a name nor a number.", whole_, word);
    if (!take("(")) {
      if (word.empty()) return semantic_error("'{}' names no variable.", whole_);
      return Syntax{Kind::name, std::string(word)};
    }
    Syntax inner = TRY(word.empty() ? binary(0) : call_of(word));
    TRY(expect(")"));
    return inner;
  }

  std::string_view whole_, rest_;
  int nodes_ = 0, depth_ = 0;
};

}  // namespace

bool Syntax::is_calculated() const {
  return kind == Kind::binary || kind == Kind::cast || kind == Kind::container ||
         (kind == Kind::call && text != "READ_ONCE") || (kind == Kind::unary && contains("-~", text));
}

std::string Syntax::variable() const {
  std::string found = kind == Kind::name ? text : "";
  for (const Syntax& operand : operands) {
    if (found.empty()) found = operand.variable();
  }
  return found;
}

std::string Syntax::last_member() const {
  if (kind == Kind::member) return text;
  return operands.empty() ? "" : operands.front().last_member();
}

Result<Syntax> parse_syntax(std::string_view text) { return SyntaxParser(text).parse(); }

}  // namespace probeline
