// A report's stack, with the registers that its frames prove of each other, and the frames that tail calls have hidden.
#pragma once

#include "explain/crash_frame.h"

namespace probeline {

struct CrashStack {
  MappedFunctions& functions;
  std::vector<CrashFrame> frames;
  std::size_t known = 0;  ///< How many of the first follow each other, without one between that was not found.
  const MemoryWords* memory = nullptr;  ///< A crash dump has it.
};

bool goes_to(const Instruction& call, const MappedFunction& caller, const MappedFunction& callee);
/// It is null for an indirect call, and for a function that is in no image here.
MappedFunction* direct_callee(MappedFunctions& functions, const MappedFunction& caller, const Instruction& call);

/// After a jump to nowhere: if the first frame's call is a direct one, puts the one tail call before it that can have
/// made the jump.
void add_stray_tail_call(CrashStack& stack);

/// Gives each caller the registers that its callees prove, and each callee the arguments that its caller does. It puts
/// in the frames that have left by a tail call.
void unwind_registers(CrashStack& stack);

}  // namespace probeline
