// Where a value came from, by the instructions alone. That is certain for a call, an argument and a load. For a
// constant it gives the branch that chose it, which only the source can turn into a statement.
#pragma once

#include "code/path_values.h"

namespace probeline {

struct Origin {
  enum class Kind {
    branch,    ///< `positions` are the last decision that could have led to success, and those after it between errors.
    constant,  ///< No decision could; it is the instruction that set the value.
    call,      ///< The value is what the call or tail call gave.
    selection,  ///< It was picked by flags. These are the comparisons and calls that can have given it.
    computed,   ///< It was loaded or worked out.
    unknown,
    argument,  ///< It was in `location` at the entry.
  };
  Kind kind = Kind::unknown;
  std::vector<std::size_t> positions;  ///< On the path.
  ValueId source{};

  bool is_own_constant() const { return kind == Kind::branch || kind == Kind::constant; }
};

/// Of a value that is the function's result or, if `used_at` is given, that is passed or stored at that position.
Origin find_origin(const CodeContext& code, const Path& path, const PathValues& values, ValueId value,
                   std::optional<std::size_t> used_at = std::nullopt);

/// For `return true`, compilers gladly return a register that an earlier test has found to be 1. So a truth value that
/// is older than the last branch was chosen by that branch.
Origin origin_of_truth(const CodeContext& code, const Path& path, Origin origin);

/// A branch that decided a function's result, after those just before it that could have led to success without it.
/// They are the other operands of its `&&`, the tests around it, and those that a final `return` rests on.
std::vector<std::size_t> branches_that_count(const CodeContext& code, const Path& path, std::size_t deciding,
                                             std::uint64_t result);

/// The result of a call that the branch at a position compares with something; else null.
const PathValue* tested_result(const PathValues& values, std::size_t position);

/// Whether a branch has found a value equal to a constant. The compiler may then use the one for the other.
bool was_found_equal(const Path& path, const PathValues& values, ValueId value);

}  // namespace probeline
