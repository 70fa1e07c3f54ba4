// What became of a system call or a netlink request, as its program saw it.
#pragma once

#include <array>
#include <cerrno>

#include "objects/capture.h"
#include "probeline/trace.h"

namespace probeline {

inline constexpr std::string_view netlink = "netlink";

/// A function returns one of these when a signal comes: EINTR, ERESTARTSYS, ERESTARTNOINTR, ERESTARTNOHAND or
/// ERESTART_RESTARTBLOCK. For the last four, the kernel then restarts the call or makes the result EINTR.
inline constexpr auto results_of_interruptions = std::to_array<std::int32_t>({-EINTR, -512, -513, -514, -516});

struct CallOutcome {
  enum class Start : std::uint64_t {
    seen,
    before_trace,
    denied,  ///< A seccomp filter denied it. That comes before the tracepoint at the start.
    before_trace_or_denied,
    unknown,
  };
  enum class End : std::uint64_t {
    pending,
    interrupted,  ///< It is not yet known whether the call goes on.
    returned,
    killed,     ///< Its task died of the signal that interrupted it.
    abandoned,  ///< A signal's handler did not return to it.
  };

  std::string system_call;
  Task task;  ///< Its time is the call's start or, where that was not seen, the trace's.
  bool is_compat = false;
  Start start = Start::seen;
  End end = End::returned;
  std::int64_t result = 0;
  std::uint64_t part_start_ns = 0;  ///< Each restart begins a new part.
  std::uint64_t end_ns = 0;
  std::uint64_t restarts = 0;
  std::vector<Value> arguments;
  std::uint64_t saved_registers = 0;  ///< This is the address of the program's, from which `argument_words` are.
  std::vector<std::uint64_t> argument_words;
  std::string message;  ///< Only a netlink error has one.
  bool bypasses_netlink_rcv_skb = false;
  Capture::Values task_state;

  std::uint64_t duration_ns() const { return end_ns - std::min(end_ns, task.time_ns); }
  /// Whether the call is known to have lasted at least `duration_ns`.
  bool is_timed() const { return start == Start::seen || start == Start::before_trace; }
  /// Whether probes on a function could have seen where its result was made.
  bool can_be_followed() const { return start != Start::denied && !bypasses_netlink_rcv_skb; }
};

}  // namespace probeline
