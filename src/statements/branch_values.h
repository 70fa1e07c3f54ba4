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

/// Zero-extended from `bits`. Null if it is of the kind `other`.
Expression value_of(const Operand& operand, unsigned bits);

}  // namespace probeline
