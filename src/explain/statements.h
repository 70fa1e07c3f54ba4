// What the statements of a report's frames say: the lines that wait, allocate or free.
#pragma once

#include "explain/culprit.h"

namespace probeline {

/// The first frame outside the scheduler and the locks, or null.
const CrashFrame* find_waiter(const CrashStack& stack);

/// A helper from a header, such as `inode_lock`, is part of the line that calls it.
ExplainedFrame own_line_of(const CrashFrame& frame);

/// The waiter's line, and what it has passed to the lock.
void find_wait(const CrashStack& stack, Explanation& explanation);

/// The first frame outside the allocator and the sanitizer.
std::optional<ExplainedFrame> allocator_caller(const CrashStack& stack);

}  // namespace probeline
