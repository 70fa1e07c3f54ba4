// The condition that made a warning or a BUG fire.
#pragma once

#include "explain/crash_frame.h"

namespace probeline {

/// `logged` is the same frame as the report has it. Where the condition is not certain, a caveat says why.
void find_condition(const CrashFrame& frame, const TextFrame& logged, Explanation& explanation);

}  // namespace probeline
