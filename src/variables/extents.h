// How many of the bytes behind a `char *` are its own. C does not say whether one is a string, a buffer with a length,
// or room that is yet to be filled, so this goes by how it and its neighbours are declared.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "model/expression.h"
#include "model/type.h"

namespace probeline {

struct Extent {
  enum class Kind {
    unknown,  ///< No byte may be read.
    string,   ///< It goes up to its NUL, and no further than `length` if there is one.
    input,    ///< `length` bytes, NULs included.
    output,   ///< Room for `length` bytes. The call fills as many as it returns.
  };
  Kind kind = Kind::unknown;
  Expression length;
  /// An output's `length` may point to an `int`, in which the call leaves the number of bytes that it has filled.
  bool is_length_in_memory = false;
};

/// A parameter, variable or member.
struct Declared {
  std::string_view name;
  Type type;
  bool points_to_constant = type.points_to_constant();
};

/// The value of the neighbour with that index; null if it cannot be read.
using NeighbourValue = std::function<Expression(std::size_t index)>;

/// Whether it leads to `char`, through pointers and arrays. `u8` and the like are no text.
bool leads_to_characters(const Type& type);

Extent extent_of_parameter(const Declared& function, std::span<const Declared> parameters, std::size_t index,
                           const NeighbourValue& value);
Extent extent_of_system_call_argument(std::string_view system_call, std::span<const Declared> arguments,
                                      std::size_t index, const NeighbourValue& value);
Extent extent_of_member(std::span<const Declared> members, std::size_t index, const NeighbourValue& value);
/// `variables` are all those of its function.
Extent extent_of_local(std::span<const Declared> variables, std::size_t index);
Extent extent_of_global(const Declared& variable);
/// `function` has the type of the result.
Extent extent_of_result(const Declared& function);

/// What is left of a parameter's extent, once the function may have moved it from `start` to `pointer`.
Extent rest_of(Extent extent, const Expression& start, const Expression& pointer);

}  // namespace probeline
