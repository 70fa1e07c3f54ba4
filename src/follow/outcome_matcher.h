// Puts together what the ledger says of a system call and the log that the probes in its function kept.
#pragma once

#include "follow/call_log.h"
#include "follow/call_outcome.h"

namespace probeline {

struct SettledCall {
  CallOutcome outcome;
  /// The log of its last part or, where time is followed, its longest. The probes may not have seen that.
  std::optional<CallLog> log;
};

class OutcomeMatcher {
 public:
  using Listener = std::function<void(SettledCall)>;
  OutcomeMatcher(bool follows_time, Listener on_settled)
      : follows_time_(follows_time), on_settled_(std::move(on_settled)) {}

  /// A task's log comes right before the outcome of the same part.
  void take(CallLog log);
  void take(CallOutcome outcome);
  /// Takes the last outcome of a call that gets no answer.
  void forget(const CallOutcome& outcome) { interrupted_.erase({outcome.task.time_ns, outcome.task.tid}); }
  /// At the end of a run, once the calls that are still open were taken: the rest never came back from a handler.
  void abandon_rest();

 private:
  using CallId = std::pair<std::uint64_t, int>;  ///< Its start and its thread.
  std::optional<CallLog> claim_log(const CallOutcome& outcome);
  void abandon_oldest();

  bool follows_time_;
  Listener on_settled_;
  std::multimap<int, CallLog> unclaimed_;  ///< The key is the thread, which is 0 for all outside our PID namespace.
  std::map<CallId, SettledCall> interrupted_;
};

}  // namespace probeline
