// Explains the tasks that wait now. Nothing is stopped for that, so a task that runs meanwhile is left out.
#pragma once

#include "follow/system_calls.h"
#include "probeline/stuck.h"
#include "waits/blockers.h"
#include "waits/wait_places.h"

namespace probeline {

class StuckFinder {
 public:
  using ArgumentReader = std::function<std::vector<Value>(const std::string& system_call, const WaitingThread&)>;
  using ThreadReader = std::function<WaitingThread(const KernelObject& task)>;
  /// It lists the threads that there are now. A crash dump brings a reader of threads, in the place of /proc.
  StuckFinder(KernelState& kernel, ArgumentReader arguments_of, ThreadReader in_dump = {});

  StuckTasks in_scope(const TraceScope& scope);
  /// Gives those of the threads that sleep.
  std::vector<StuckTask> explain(const std::vector<int>& threads);

 private:
  /// A task as it was when it was looked at.
  struct Waiter {
    KernelObject task;
    Party party;
    std::uint64_t state = 0, switches = 0;
    StuckTask stuck;
    Blocker blocker;
    bool has_moved = false;
  };

  Waiter& look_at(const KernelObject& task);
  void look_at_call(Waiter& waiter, const WaitingThread& thread);
  bool may_wait_for_lock(int tid) const;
  std::set<int> members_of(const TraceScope& scope) const;
  std::optional<std::uint64_t> time_asleep(const KernelObject& task);
  /// `chain` has the tasks that wait for this one.
  std::vector<Party> owners_of(const Waiter& waiter, std::vector<const Waiter*> chain) const;
  bool is_deadlocked(const Waiter& waiter) const;

  KernelState& kernel_;
  ArgumentReader arguments_of_;
  ThreadReader in_dump_;
  SystemCallNumbers system_calls_;
  std::map<int, KernelObject> threads_;
  Blockers blockers_{kernel_};
  WaitPlaces places_;
  std::map<std::string, WaitPlace> places_by_stack_;
  std::map<std::uint64_t, Waiter> waiters_;  ///< The key is the task's address.
  std::map<std::pair<const WaitPlace*, std::uint64_t>, std::size_t> wait_numbers_;
};

}  // namespace probeline
