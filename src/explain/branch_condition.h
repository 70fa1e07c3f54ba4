// The test that leads to an instruction, from the code alone.
#pragma once

#include "explain/crash_frame.h"

namespace probeline {

/// Fills in the condition and its values. It is false unless one branch alone can have led there, and compares what has
/// names.
bool find_branch_condition(const CrashFrame& frame, Explanation& explanation);

}  // namespace probeline
