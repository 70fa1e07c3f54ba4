// C expressions as they are written, before any name is looked up or macro expanded.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "c/tokens.h"

namespace probeline {

struct Syntax {
  enum class Kind {
    name,          ///< `text` is a variable, an enumerator, a macro or `$retval`.
    number,        ///< `number`, spelled as `text` in lower case. A character is spelled in decimal.
    string,        ///< `text` has the quotes.
    member,        ///< `.text` or `->text`; the type decides which is meant.
    index,         ///< `a[b]`
    unary,         ///< `text` is one of `* & - ~ ! + ++ --`. A postfix starts no later than its operand.
    binary,        ///< `text` is the operator, which may be the comma.
    assignment,    ///< `text` is `=`, `+=` and so on.
    conditional,   ///< `a ? b : c`, or `a ?: c` with two operands.
    cast,          ///< To the type `text`, which has no qualifiers or is "typeof", with `number` stars behind it.
    size_of,       ///< Of its operand, or without one of a type that is given as for a cast.
    container,     ///< `container_of(a, text, b)`, where `b` is members of the number 0.
    call,          ///< Of the function or macro `text`. If that is empty, of the first operand.
    declarations,  ///< Its operands are of the next kind.
    declaration,   ///< Of the variable `text`. Its operand is the initializer, if it has one and is not static.
    opaque,        ///< Anything else. Its operands are the expressions in it, which need not run, or in this order.
  };

  Kind kind = Kind::name;
  std::string text;
  std::uint64_t number = 0;
  std::vector<Syntax> operands;
  std::uint32_t first = 0, end = 0;  ///< In the tokens that were parsed, without parentheses around all of it.

  Tokens in(Tokens parsed) const { return parsed.subspan(first, end - first); }
  bool is_address() const { return kind == Kind::unary && text == "&"; }
  /// Whether it is another value than the variable or member that it starts with.
  bool is_calculated() const;
  const Syntax& without_calculation() const { return is_calculated() ? operands.front().without_calculation() : *this; }
  /// The first variable that it names, if any.
  std::string variable() const;
  /// The member that it ends with, behind any index, cast or star.
  std::string last_member() const;

  /// Calls `visit` with itself, and then with all that is below it, from the left.
  void for_each(const auto& visit) const {
    visit(*this);
    for (const Syntax& operand : operands) operand.for_each(visit);
  }
};

/// The first reason why some of the tokens are opaque.
struct SyntaxError {
  enum class Kind { unexpected_token, lacks_token, lacks_operand, lacks_member, bad_number, too_deep, too_long };

  Kind kind = Kind::unexpected_token;
  std::string_view token;
};

/// Never fails: at worst, all of it is opaque.
Syntax parse_expression(Tokens tokens, std::optional<SyntaxError>* error = nullptr);
/// A declaration, or the expression of an expression statement, of a `return` or of the step of a `for`.
Syntax parse_statement(Tokens tokens);

/// `a.b[1]` as members of the number 0, which stands for a structure that has `a`.
std::optional<Syntax> as_member_path(Syntax syntax);

}  // namespace probeline
