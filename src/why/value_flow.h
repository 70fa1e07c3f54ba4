// Where a return value came from. The instructions that ran are replayed with what is known of each register: a
// constant, or the instruction that made it.
#pragma once

#include <functional>
#include <vector>

#include "follow/path_probes.h"

namespace probeline {

struct Origin {
  enum class Kind {
    branch,     ///< `positions` is the last decision whose other edge could have returned something else.
    constant,   ///< No decision could; it is the instruction that set the value.
    call,       ///< The value is what the call or tail call gave.
    selection,  ///< It was picked by flags. These are the comparisons and calls that can have given it.
    computed,   ///< It was loaded or worked out.
    unknown,
  };
  Kind kind = Kind::unknown;
  std::vector<std::size_t> positions;           ///< Positions in the path.
  std::size_t set_at = 0;                       ///< For a branch: the position at which the constant was set.
  std::optional<std::size_t> tested_call = {};  ///< For a branch: the position of the call whose result it tests.
};

/// Whether a call leaves the register of return values as it was.
using KeepsResult = std::function<bool(const Instruction& call)>;

/// `bits` is the width of the function's return type.
Origin find_origin(const FlowGraph& graph, const Arch& arch, const Path& path, std::uint64_t returned, unsigned bits,
                   const KeepsResult& keeps_result);

/// The same for the value that the call at a position is given in a register.
Origin find_argument_origin(const FlowGraph& graph, const Arch& arch, const Path& path, std::size_t position,
                            unsigned in_register, const KeepsResult& keeps_result);

/// Whether memory is in the function's frame. Without frame pointers, their register is one like the others.
bool is_local(const FlowGraph& graph, const Arch& arch, const Operand& memory);

/// The origin of the last store before `end`, outside the function's frame, that can have been of `stored`. Unless it
/// is of that very constant, it has to be to `displacement`. A constant's branch is just the last one before it.
Origin find_store_origin(const FlowGraph& graph, const Arch& arch, const Path& path, std::size_t end,
                         std::uint64_t stored, std::optional<std::int64_t> displacement,
                         const KeepsResult& keeps_result);

/// The position of the call whose result the branch at a position tests.
std::optional<std::size_t> find_tested_call(const FlowGraph& graph, const Arch& arch, const Path& path,
                                            std::size_t position, const KeepsResult& keeps_result);

}  // namespace probeline
