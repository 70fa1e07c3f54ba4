// C expressions as they are typed, before any name is looked up.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace probeline {

struct Syntax {
  enum class Kind {
    name,       ///< `text` is a variable, an enumerator or `$retval`.
    number,     ///< `number`, spelled as `text`.
    member,     ///< `.text` or `->text`; the type decides which is meant.
    index,      ///< `a[b]`
    unary,      ///< `text` is one of `* & - ~`.
    binary,     ///< `text` is the operator.
    cast,       ///< To the type `text`, with `number` stars behind it.
    container,  ///< `container_of(a, text, b)`, where `b` is members of the number 0.
    call,       ///< Of `text`, which is one of the few helpers such as `ntohs`.
  };

  Kind kind = Kind::name;
  std::string text;
  std::uint64_t number = 0;
  std::vector<Syntax> operands;

  bool is_address() const { return kind == Kind::unary && text == "&"; }
  /// Whether it is another value than the variable or member that it starts with.
  bool is_calculated() const;
  const Syntax& without_calculation() const { return is_calculated() ? operands.front().without_calculation() : *this; }
  /// The first variable that it names, if any.
  std::string variable() const;
  /// The member that it ends with, behind any index, cast or star.
  std::string last_member() const;
};

/// All of `text` has to be one expression.
Result<Syntax> parse_syntax(std::string_view text);

}  // namespace probeline
