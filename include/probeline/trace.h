// Live tracing with BPF. Nothing outlives the call, or the process if it is killed.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "probeline/probes.h"
#include "probeline/stack.h"

namespace probeline {

/// What a command inherits, of all that tracing may change in the process that starts it.
struct Surroundings {
  std::vector<int> descriptors;  ///< Those that stay open in it.
  std::uint64_t file_limit = 0;  ///< The soft limit on their number.
  std::vector<int> ignored_signals;
  std::vector<int> blocked_signals;
};

/// What a program would inherit that the calling thread started now.
Surroundings current_surroundings();

/// Whose hits count, and for how long. The calling process's never do. `Options::cancelled` ends a trace too.
struct TraceScope {
  int pid = 0;
  std::string comm;
  std::vector<std::string> command;  ///< Started once the probes are in place; it and its children are traced.
  std::optional<std::chrono::nanoseconds> duration;
  std::uint64_t max_hits = 0;                        ///< 0 for no limit.
  std::function<void(std::size_t probes)> on_ready;  ///< No hit is missed from here on.
  std::function<void()> on_idle;                     ///< All hits so far were delivered: a time to flush.
  bool may_raise_file_limit = false;                 ///< The whole process's. A probe can take three descriptors.
  /// Unless empty, the path of a recording to write for `report`. An older one there is renamed to PATH.old.
  std::string record_to;
  std::vector<std::string> description;  ///< The caller's own words, which the recording keeps.
  /// Of each run of the command. By default, the caller's when the trace begins, with no signal blocked.
  std::optional<Surroundings> surroundings;
  /// The end of a trace, also by an error, never ends the command. Unless it was seen to end, this is called just
  /// before the operation returns, and the caller has to reap that child. Without this, a thread of the library does.
  std::function<void(int pid)> on_command_left;
  /// While this is true, hits stay in the kernel's buffer. Unlike a callback that blocks, it lets the trace end.
  std::function<bool()> is_busy;
  /// Only the tasks in this cgroup or below it count. It is a path, a systemd unit's name or a container's id.
  std::string cgroup;
  /// The share of one CPU that probes may cost. Past it, the hottest of those that were not named are dropped. With 1
  /// or more there is no bound.
  double max_overhead = 0.2;
  std::uint64_t record_size =
      0;  ///< Unless it is 0, the recording drops its oldest results to stay within so many bytes.

  bool has_all_tasks() const { return pid == 0 && comm.empty() && command.empty() && cgroup.empty(); }
};

/// The hits that were lost for one reason.
struct Loss {
  std::string cause;  ///< Such as "the ring buffer was full".
  std::uint64_t count = 0;
};

/// What became of the calls that were watched, besides those that were reported.
struct CallAccount {
  struct Idle {
    std::string system_call;
    std::uint64_t count = 0;
  };

  std::uint64_t pending = 0;  ///< They had not returned when the trace ended.
  /// Why a wanted call may have gone unreported, in sentences. Only if there is none were all of them seen.
  std::vector<std::string> gaps;
  bool has_earlier_calls = false;  ///< It also covers the calls that were under way when the trace began.
  std::vector<Idle> idle;          ///< The slow calls that wait by design, which are only counted if no call was named.
};

struct TraceSummary {
  std::uint64_t hits = 0;
  std::uint64_t lost = 0;                ///< `losses` has the causes.
  std::optional<std::uint64_t> missed;   ///< Probes that the kernel skipped. Before Linux 6.7 it may not tell.
  std::optional<int> exit_status;        ///< Of the command, as a shell gives it; missing if the trace ended first.
  std::vector<std::string> blind_spots;  ///< Why yet other hits are missing. Each was a warning when it was noticed.
  std::optional<Error> recording_error;  ///< Why the recording ends early. The trace went on without it.
  bool lacks_end = false;                ///< Of a recording that is cut short. Then `lost` and `missed` are unknown.
  std::vector<Loss> losses;
  std::optional<CallAccount> calls;  ///< Of `explain_calls` and `step_through`.
  std::optional<double> overhead;  ///< The highest share of a CPU that the probes have cost, if it was worth measuring.
                                   ///< No recording has it.

  /// Whether every hit is known to have been seen.
  bool is_whole() const { return lost == 0 && missed == 0U && blind_spots.empty() && !lacks_end; }
};

struct Value {
  enum class Kind {
    signed_integer,
    unsigned_integer,
    boolean,
    string,       ///< `bytes` has it as it was read.
    other,        ///< A pointer, enumerator, float, structure or array.
    unavailable,  ///< `<optimized out>` or `<fault>`
  };
  std::string name;
  Kind kind = Kind::unavailable;
  std::string text;          ///< As C shows it. Strings are quoted and escaped.
  std::uint64_t number = 0;  ///< Of a scalar; a signed one is sign-extended.
  std::string bytes;
  bool is_number = false;  ///< Also a pointer or an enumerator, whose `number` says all that `text` does.
  /// As people read it, if that is another way than `text`: `127.0.0.1`, `0644`, `ext4_file_read_iter`.
  std::string readable;

  const std::string& shown() const { return readable.empty() ? text : readable; }
};

struct Task {
  int pid = 0;  ///< 0 for one outside the caller's PID namespace.
  int tid = 0;
  std::string comm;
  unsigned cpu = 0;
  std::uint64_t time_ns = 0;  ///< CLOCK_MONOTONIC
};

struct Hit {
  std::string event;
  Task task;
  std::vector<Value> arguments;
  std::vector<StackFrame> stack;
  std::string stack_problem;  ///< Why the stack ends early, if it does.
  Point point;                ///< Of the site; for a return, of the function's entry.
  LinkAddress address;
  bool shares_event = false;  ///< Its event has sites with other points too.
};

struct TraceOptions {
  std::string condition;  ///< Such as `count > 4096 && comm == "dd"`; evaluated in the kernel.
  std::optional<StackFeatures> stack;
};

Result<TraceSummary> trace(Session& session, const std::vector<Request>& requests, const TraceScope& scope,
                           const std::function<void(const Hit&)>& on_hit, const TraceOptions& options = {},
                           const ProbeOptions& probe_options = {});

/// Each name is an argument, which the specs need not list, or `retval`, `comm`, `pid`, `tid`, `cpu`, `event` or
/// `point`.
struct Grouping {
  std::vector<std::string> keys;
  std::string measure;  ///< What to make a histogram of, if anything.
};

/// Histograms go by powers of two, and have the empty buckets between their first and last.
struct Bucket {
  std::uint64_t low = 0;
  std::uint64_t high = 0;  ///< Inclusive.
  std::uint64_t count = 0;
};

/// The hits that agree in every key and, if that was asked for, in their stack.
struct HitGroup {
  std::vector<Value> keys;
  std::vector<StackFrame> stack;
  std::string stack_problem;
  std::uint64_t count = 0;
  std::uint64_t negative = 0;  ///< The hits whose measure is below the histogram.
  std::vector<Bucket> histogram;
};

struct HitCounts {
  TraceSummary summary;
  std::vector<HitGroup> groups;  ///< The commonest first.
  std::string measure;           ///< Its name as an argument.
  std::uint64_t unmeasured = 0;  ///< The hits whose measure was no integer.
};

/// As `trace`, summed up. Without stacks, long strings and `max_hits`, the kernel does the counting, and loses nothing.
Result<HitCounts> count_hits(Session& session, const std::vector<Request>& requests, const TraceScope& scope,
                             const Grouping& grouping, const TraceOptions& options = {},
                             const ProbeOptions& probe_options = {});

}  // namespace probeline
