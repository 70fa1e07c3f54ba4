// What the statements of a report's frames say: the condition of a warning, and the lines that wait, allocate or free.
#pragma once

#include "explain/culprit.h"

namespace probeline {

void find_condition(const CrashFrame& frame, Explanation& explanation);

/// The first line outside the scheduler and the locks, and what it has passed to them.
void find_wait(const CrashStack& stack, Explanation& explanation);

/// The first frame outside the allocator and the sanitizer.
std::optional<ExplainedFrame> allocator_caller(const CrashStack& stack);

}  // namespace probeline
