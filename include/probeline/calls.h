// Why calls returned what they did, which lines they ran, and how long they took.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "probeline/trace.h"

namespace probeline {

/// Which calls of a function are wanted, and how far into their callees.
struct CallOptions {
  std::string condition;  ///< As in `TraceOptions`, at the function's entry.
  std::string returns;    ///< `EINVAL`, `-22`, `<0` and so on.
  std::optional<std::chrono::nanoseconds> slower_than;
  std::optional<unsigned> depth;
};

struct Decision {
  Point point;
  std::vector<Frame> frames;  ///< The point's own, then those that it is inlined in.
  std::string source;         ///< Empty if it is not at hand.
  std::vector<Value> variables;
  std::string operand;          ///< Of `a || b` or `a && b`, the one that decided, if that is known.
  std::vector<Value> compared;  ///< The two sides of its last comparison, if both are known.
};

/// Somebody else who caused a failure.
struct Party {
  enum class Role { holds, set, woke, sent };
  Role role = Role::holds;
  std::string object;        ///< What it holds or has set, as a C expression; or the signal that it sent.
  std::optional<Task> task;  ///< An interrupt has none.
  int own_pid = 0;           ///< This is its process's id in its own PID namespace.
  std::string cgroup;
  std::string how;            ///< Such as "has /mnt/log open as descriptor 3".
  std::vector<Frame> frames;  ///< Where it set or sent that, innermost first.
  std::vector<Party> parties;
};

/// A share of the time of a slow call, or of a task that it waited for.
struct Wait {
  enum class Kind {
    task,  ///< `party` held the lock, or woke it.
    timer,
    block_io,
    network,
    interrupt,
    signal,
    run_queue,  ///< It waited for a CPU. `party`, if there is one, ran there.
    throttled,  ///< The same, once `cgroup` had used up its quota.
    running,    ///< This is measured by samples.
    unknown,    ///< It slept, and `remark` says why no more is known.
    other,      ///< This is the rest: pieces that are too short to list, or were not seen.
  };
  Kind kind = Kind::other;
  std::uint64_t duration_ns = 0;
  std::string remark;
  std::vector<Frame> frames;  ///< They start at the line that waited, or that ran most.
  std::string access;         ///< What it waited on, as a C expression.
  std::string cgroup;
  std::optional<Party> party;
  std::vector<Wait> waits;  ///< How the party spent that same time.
};

/// The rule or limit that refused a call.
struct Denial {
  enum class Kind { seccomp, lsm, capability, mode, limit };
  Kind kind = Kind::limit;
  std::string name;            ///< The verdict, module, capability, file, rlimit, cgroup file or sysctl.
  std::vector<Value> details;  ///< Such as a limit's `value` and the amount `used`.
};

struct Call {
  enum class Cause {
    branch,     ///< The last of `path` decided.
    constant,   ///< The function returns nothing else; the last of `path` sets the value.
    callee,     ///< The value came from the call in the last of `path`.
    no_branch,  ///< It was picked without a branch, by one of `candidates`.
    computed,   ///< It was loaded or worked out in the last of `path`.
    unknown,    ///< `caveats` say why. The last of `path` is just the last decision.
  };
  std::string function;
  Task task;
  std::vector<Value> arguments;
  Value returned;
  std::vector<Decision> path;
  Cause cause = Cause::unknown;
  std::string callee;                ///< Empty for an indirect call.
  std::vector<Decision> candidates;  ///< Unless this is empty, any of these may be the deciding line.
  std::vector<std::string> caveats;
  std::size_t path_number = 0;  ///< The same for calls with the same lines, cause and value.

  /// The calls that the value or the time was followed into, the deepest last. Their own chains are empty.
  std::vector<Call> chain;
  /// The function that the chain ends before, for want of probes. Another call or run can go into it.
  std::string unfollowed;
  bool callee_refuses_probes = false;
  std::string system_call;  ///< If the function is the kernel's entry of one, or `netlink`.
  std::string message;      ///< Of a netlink error.
  std::optional<std::uint64_t>
      duration_ns;  ///< Where time was followed. Then `path` ends at the line that took longest.
  std::uint64_t off_cpu_ns = 0;
  std::vector<StackFrame> stack;
  std::string stack_problem;

  /// It had not returned when the trace ended. `duration_ns` is its time until then, and `path` ends where it waits.
  bool pending = false;
  bool knows_off_cpu = true;         ///< Else `off_cpu_ns` says nothing.
  std::vector<std::string> remarks;  ///< How it began or ended, where that is unusual: a signal interrupted it, say.

  bool certain = false;             ///< The path, the operands and the source agree on the answer.
  std::optional<Decision> made_at;  ///< The statement that made the value.
  std::vector<Decision> because;    ///< These are all the conditions that the statement rests on.

  std::string reason;  ///< The parties or the denial in a sentence. It is empty unless a cause is proved.
  std::vector<Party> parties;
  std::optional<Denial> denied_by;
  std::string signal;              ///< If the failure is no call, but a process's death of this signal.
  std::uint64_t wall_time_ns = 0;  ///< This is `task.time_ns` by CLOCK_REALTIME, or 0 if that is not known.
  std::vector<Wait> waits;         ///< Those of a slow call add up to `duration_ns`. The longest comes first.
};

/// The system calls of one kind that failed in one way.
struct FailedCalls {
  std::string system_call;  ///< Or `netlink`, for an error that came in a reply.
  Value returned;
  std::uint64_t count = 0;
};

struct WhyOptions {
  CallOptions calls;   ///< By default any error is wanted, at any depth.
  bool rerun = false;  ///< The scope's command may be run again, to look deeper.
  std::optional<StackFeatures> stack;
  /// Without a subject: all that failed, in the order of their last times. It comes before the calls.
  std::function<void(const std::vector<FailedCalls>&)> on_failures;
};

/// Reports each wanted call, and follows its value, or with `slower_than` its time, down into callees. The subject is a
/// function, a system call, a line, or empty for all system calls.
Result<TraceSummary> explain_calls(Session& session, const Request& subject, const TraceScope& scope,
                                   const std::function<void(const Call&)>& on_call, const WhyOptions& why = {},
                                   const ProbeOptions& options = {});

/// One run of one line.
struct LineRun {
  Frame frame;
  Point point;
  std::string source;             ///< Empty if it is not at hand.
  unsigned depth = 0;             ///< 0 in the function that was asked for.
  std::uint64_t duration_ns = 0;  ///< With that of its callees, and of the probes.
  std::uint64_t off_cpu_ns = 0;
  std::vector<Value> variables;  ///< Those that it changed.
  std::vector<Value> results;    ///< Each is named after the callee that returned it.
};

struct SteppedCall {
  std::string function;
  Task task;
  std::vector<Value> arguments;
  std::optional<Value> returned;
  std::uint64_t duration_ns = 0;
  std::uint64_t off_cpu_ns = 0;
  std::vector<LineRun> steps;
  std::vector<std::string> caveats;
};

/// Reports the lines that each wanted call of `FUNC[@FILE]` ran. By default every call is wanted, to a depth of 0.
Result<TraceSummary> step_through(Session& session, const Request& function, const TraceScope& scope,
                                  const std::function<void(const SteppedCall&)>& on_call,
                                  const CallOptions& wanted = {}, const ProbeOptions& options = {});

struct TimedCall {
  Task task;
  std::vector<Value> arguments;
  std::optional<Value> returned;
  std::uint64_t duration_ns = 0;
};

struct Timing {
  TraceSummary summary;  ///< Its hits are the pairs that were timed.
  std::uint64_t min_ns = 0;
  std::uint64_t median_ns = 0;  ///< This and the percentile are within 2%.
  std::uint64_t p99_ns = 0;
  std::uint64_t max_ns = 0;
  std::uint64_t total_ns = 0;
  std::vector<Bucket> histogram;  ///< In nanoseconds.
  std::uint64_t unpaired_starts = 0;
  std::uint64_t unpaired_ends = 0;
  std::optional<std::uint64_t> probe_cost_ns;  ///< What the same probes measure around an empty function.
  std::string range;
  std::vector<Value> keys;         ///< What its calls have in common, if they were grouped.
  std::vector<TimedCall> slowest;  ///< A few, the slowest first.
};

struct Timings {
  TraceSummary summary;
  std::vector<Timing> timings;  ///< By range; those of one range by their count, the highest first.
};

/// A range is `FUNC[@FILE]`, for the time from entry to return, or `FUNC[@FILE]:A..B`, from the start of line A to that
/// of line B. With `keys`, as in `Grouping`, the calls that agree in all get a timing of their own.
Result<Timings> time_each(Session& session, const std::vector<Request>& ranges, const TraceScope& scope,
                          const CallOptions& wanted = {}, const std::vector<std::string>& keys = {},
                          const ProbeOptions& options = {});

}  // namespace probeline
