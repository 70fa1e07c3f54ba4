// Where a return value came from. The steps that ran are replayed with what is known of each register: a constant, or
// the step that made it.
#pragma once

#include <functional>
#include <vector>

#include "calls/path_probes.h"

namespace probeline {

struct Origin {
  enum class Kind {
    branch,     ///< `positions` is the last decision whose other edge could have returned something else.
    constant,   ///< No decision could; it is the step that set the value.
    call,       ///< The value is what the call or tail call gave.
    selection,  ///< It was picked by flags. These are the comparisons and calls that can have given it.
    computed,   ///< It was loaded or worked out.
    unknown,
  };
  Kind kind = Kind::unknown;
  std::vector<std::size_t> positions;  ///< Positions in the path.
  std::size_t set_at = 0;              ///< For a branch: the position at which the constant was set.
};

/// Whether a call leaves the register of return values as it was.
using KeepsResult = std::function<bool(const Step& call)>;

/// `bits` is the width of the function's return type.
Origin find_origin(const FlowGraph& graph, const Arch& arch, const Path& path, std::uint64_t returned, unsigned bits,
                   const KeepsResult& keeps_result);

}  // namespace probeline
