// Where a crash dump has the bad value, and the structure around that place.
#pragma once

#include "explain/crash_frame.h"

namespace probeline {

/// These fill in `lies_at` and the object, if the value was loaded from a place that still has it.
void find_in_memory(const CrashFrame& frame, std::uint32_t instruction, const MemoryAccess& load, std::uint64_t number,
                    const MemoryWords& memory, Culprit& culprit, Explanation& explanation);
void find_in_memory(const CrashFrame& frame, SymbolicValue value, std::uint64_t number, const MemoryWords& memory,
                    Culprit& culprit, Explanation& explanation);

}  // namespace probeline
