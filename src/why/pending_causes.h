// Gives the calls that are pending at the end of a trace the answer that they would get as stuck tasks.
#pragma once

#include "waits/stuck_tasks.h"

namespace probeline {

class PendingCauses {
 public:
  /// Call this while the probes are still switched on. A call that is pending afterwards was so during the look.
  void look_at(KernelState& kernel, const std::vector<int>& threads) {
    const auto no_arguments = [](const std::string& /*call*/, const WaitingThread& /*thread*/) {
      return std::vector<Value>();
    };
    by_thread_.clear();
    if (threads.empty()) return;
    for (StuckTask& stuck : StuckFinder(kernel, no_arguments).explain(threads))
      by_thread_[stuck.task.tid] = std::move(stuck);
  }

  PendingCall with_cause(PendingCall pending) const {
    if (const auto stuck = by_thread_.find(pending.call.task.tid); stuck != by_thread_.end()) {
      pending.call.reason = stuck->second.reason;
      pending.call.parties = stuck->second.parties;
    }
    return pending;
  }

 private:
  std::map<int, StuckTask> by_thread_;
};

}  // namespace probeline
