// Where a thread waits in the kernel, as /proc shows that without stopping it.
#pragma once

#include <array>

#include "probeline/calls.h"
#include "session/numbers.h"

namespace probeline {

struct WaitingThread {
  std::optional<std::int32_t> system_call;
  std::array<std::uint64_t, 6> arguments{};
  bool is_compat = false;
  std::string kernel_stack;
};

/// The /proc of another PID namespace has other tasks under our numbers.
bool has_own_proc();
/// Nothing if it runs or is gone.
std::optional<WaitingThread> look_at_thread(int tid, bool with_stack = true);
/// Whether it is the process that removes our events of tracefs, should we be killed. It waits in a read.
bool is_own_janitor(const Task& task);
/// The threads that a scope without a command is about.
std::vector<Task> threads_in(const TraceScope& scope);
/// Whether /proc has all of those, under the numbers that the probes give them.
bool proc_shows_all(const TraceScope& scope);
/// Whether a thread lives, and /proc does not tell us where it waits.
bool is_closed_to_us(int tid);

/// The calls in a `kernel_stack`, outermost first, from the function of a system call on.
std::vector<ImageAddress> calls_in_stack(Workspace& workspace, std::string_view kernel_stack);
/// Gives a pending call a chain with a line for each of these, which end where it waits.
void add_waiting_lines(Call& call, const std::vector<ImageAddress>& calls);

inline constexpr std::string_view was_not_seen_waiting =
    "Its line is not known: it was running, or its stack could not be read.";

/// A call that had not returned when the trace ended.
struct PendingCall {
  Call call;
  std::vector<ImageAddress> waits_in;  ///< What its lines were made from.
};

}  // namespace probeline
