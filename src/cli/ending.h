// When a run that waits for events has to end.
#pragma once

#include <chrono>

namespace probeline::cli {

/// Whether a signal to stop has come. The first call starts to hold them back, so that a command can be
/// stopped at once until it starts to write, and cleanly after that.
bool was_interrupted();

/// From here on, a signal has no trace left to end.
void note_end_of_trace();
/// The signal that asks this program to leave, even before its command has ended, or 0. A first Ctrl-C or hangup
/// ends only the trace.
int signal_to_leave();

/// This is how `--duration` sets the time limit.
void expect_end_in(std::chrono::nanoseconds time);
/// Whether a signal or the time limit has asked for the end, and the moment that readers get after that has passed.
bool is_overdue();

}  // namespace probeline::cli
