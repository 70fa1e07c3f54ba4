// Accounts for the calls of a function whose entry was seen, and whose return was not.
#pragma once

#include "follow/follower.h"
#include "waits/waiting_threads.h"

namespace probeline {

class UnreturnedCalls {
 public:
  /// All of them have to outlive it.
  UnreturnedCalls(Workspace& workspace, const Follower& follower, const WantedCalls& wanted)
      : workspace_(workspace), follower_(follower), wanted_(wanted) {}

  /// While the probes are still switched on. A call that is open both now and afterwards was open all the time between.
  void look_at_threads();
  /// Those that it has found waiting.
  std::vector<int> waiting_threads() const {
    std::vector<int> threads;
    for (const auto& [call, thread] : waiting_) threads.push_back(call.first);
    return threads;
  }
  /// Once all records of a run were taken: gives the pending calls that are wanted, and accounts for the rest.
  Result<CallAccount> close_run(const Tracer& tracer, const std::function<void(PendingCall)>& on_pending);

 private:
  /// The part of the thread's stack from the call on; empty if the thread is not in it.
  std::vector<ImageAddress> calls_from(const CallLog& log, const WaitingThread& thread) const;

  Workspace& workspace_;
  const Follower& follower_;
  const WantedCalls& wanted_;
  std::map<std::pair<int, std::uint64_t>, WaitingThread> waiting_;  ///< By thread and start.
};

}  // namespace probeline
