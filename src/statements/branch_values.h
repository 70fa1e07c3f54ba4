// What a probe on a branch, jump or call can tell of where it will go.
#pragma once

#include "code/flow_graph.h"
#include "model/expression.h"

namespace probeline {

/// 1 if a conditional branch will be taken, else 0. Null for any other instruction, and for the rare tests of other
/// flags.
Expression will_branch(const Arch& arch, const Instruction& instruction);

/// The run-time address that an indirect jump or call will go to; else null.
Expression indirect_target(const Instruction& instruction);

/// The same, as a probe on an earlier instruction can tell it. Only one path may lead from there, without a call.
Expression indirect_target(const FlowGraph& flow, std::uint32_t probed, std::uint32_t instruction);

/// The address of a load or store, from the registers before its instruction. Null if the loader may have moved it.
Expression accessed_address(const Instruction& instruction, std::size_t operation);

}  // namespace probeline
