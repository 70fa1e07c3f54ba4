// Keeps account of system calls at their two tracepoints, which no call gets past: not one that seccomp denies, one of
// a 32-bit program, or one whose function was inlined or replaced. So the ledger says which calls failed or were slow,
// and the probes on functions only say why.
//
// A call that a signal interrupts is not over when it leaves the kernel's function:
//
//     pending --sys_exit--> interrupted --sys_enter--> pending again, or returned with EINTR
//                           |    ^      --the task's exit--> killed
//            signal_deliver |    | sigreturn, for a restart
//                           v    |
//                          suspended    --sigreturn, with EINTR--> returned
#pragma once

#include <set>

#include "follow/call_clock.h"
#include "follow/call_outcome.h"
#include "follow/followed_function.h"
#include "follow/system_calls.h"
#include "objects/capture.h"

namespace probeline {

class Ledger {
 public:
  /// Its records have this site.
  static constexpr std::uint32_t site = 2;

  struct Plan {
    std::string system_call;  ///< Empty for all.
    /// The kernel's function for it, which gives the arguments their names and types; null if all calls are watched,
    /// and then `wanted` has no condition.
    const FollowedFunction* entry = nullptr;
    WantedCalls wanted;
    const Capture* task_state = nullptr;  ///< It is taken as each call fails.
  };
  /// A call that was interrupted is sent whether or not it turns out to be wanted.
  static Result<std::unique_ptr<Ledger>> attach(Workspace& workspace, Tracer& tracer, Plan plan);

  /// Falls through if the current task is in a call that is watched.
  void emit_call_test(bpf::SiteProgram& program, bpf::Label otherwise) const;

  enum class Arguments { no, yes };
  CallOutcome decode(Bytes record, Arguments arguments = Arguments::yes);
  /// The calls that are pending or interrupted now.
  std::vector<CallOutcome> open_calls();
  /// If it is not null, it has the other pending calls.
  const CallClock* clock() const { return clock_ ? &*clock_ : nullptr; }
  /// The threads that have begun or ended any system call during the trace. It is empty if a command is traced.
  std::set<int> threads_seen() const;

  struct Shortfall {
    std::uint64_t without_room = 0;  ///< The starts of calls that did not fit into the table.
    std::uint64_t untested = 0;      ///< The calls of 32-bit programs, which the condition cannot be tested on.
  };
  Result<Shortfall> shortfall() const;
  /// Forgets all calls, before another run of a command.
  Result<void> clear() const;

 private:
  class Writer;
  Ledger(Workspace& workspace, Tracer& tracer, Plan plan)
      : workspace_(workspace), tracer_(tracer), plan_(std::move(plan)) {}

  Workspace& workspace_;
  Tracer& tracer_;
  Plan plan_;
  std::vector<Reading> arguments_;
  std::uint32_t record_size_ = 0;
  Descriptor calls_;      ///< The key is the task.
  Descriptor suspended_;  ///< The key is task and stack pointer, since a handler may make calls of its own.
  Descriptor seen_;       ///< It maps a task to its thread id.
  Descriptor shortfall_;
  std::optional<CallClock> clock_;
  bool has_misses_ = false;  ///< The kernel had skipped a tracepoint's program by `misses_read_ns_`.
  std::uint64_t misses_read_ns_ = 0;
};

/// At either tracepoint, falls through for that system call of a 64-bit program.
void emit_system_call_test(bpf::SiteProgram& program, std::string_view name, bpf::Label otherwise);

}  // namespace probeline
