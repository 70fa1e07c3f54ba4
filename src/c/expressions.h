// The parts of a C expression, as far as its tokens tell without types.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "c/tokens.h"

namespace probeline {

/// What it reads, as arguments: `*p->max`, `a[2]` and `n` of `*p->max < a[2] + f(n)`. Each is given once.
std::vector<std::string> objects_in(Tokens tokens);

/// `a || b || c`, or the same with `&&`, as its operands. Any other expression is one.
struct Operands {
  std::vector<Tokens> parts;
  bool settled_by = true;  ///< The truth of an operand that settles the whole: true for `||`.
};
Operands split_operands(Tokens tokens);

/// The truth of `a`, `!a`, `a < b` and the like, where both are numbers or objects with a value. The order of two
/// objects depends on their types, so it is unknown if one is negative.
using ObjectValue = std::function<std::optional<std::int64_t>(const std::string&)>;
std::optional<bool> truth_of(Tokens tokens, const ObjectValue& value_of);

}  // namespace probeline
