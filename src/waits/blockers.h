// What a sleeping task waits for, and who has that, from the kernel's memory alone.
//
// A waiter links a structure on its own stack into the list of its lock, and has the lock's address there too. So a
// word of the stack is the lock if that lock's list leads back to the task. This needs no debug information and no
// probe.
#pragma once

#include <deque>
#include <set>

#include "objects/holders.h"
#include "waits/waiting_threads.h"

namespace probeline {

struct Blocker {
  std::string kind;          ///< Such as "mutex". It is empty if nothing is known.
  std::uint64_t object = 0;  ///< Tasks that wait for the same thing have the same.
  std::vector<KernelObject> owners;
  /// The one owner is a thread, which no other can let go for, and the wait has no time limit of the program's.
  bool needs_owner = false;
  std::string remark;  ///< It says what stands in the place of an owner.
};

class Blockers {
 public:
  explicit Blockers(KernelState& kernel) : kernel_(kernel) {}

  Blocker of(const KernelObject& task, const WaitingThread& thread, bool is_in_futex);

 private:
  class Stack;
  Blocker in_lock(const Stack& stack);
  Blocker in_queue(const Stack& stack);
  Blocker of_file_lock(KernelObject request);
  static Blocker of_frozen_file_system(const KernelObject& semaphore);
  static Blocker of_pthread_mutex(const KernelObject& task, const WaitingThread& thread);
  /// The entries of a list with its head, if one of them is this.
  const std::set<std::uint64_t>& ring_at(std::uint64_t link);

  KernelState& kernel_;
  // A thousand tasks may wait for one thing.
  std::deque<std::set<std::uint64_t>> rings_;
  std::map<std::uint64_t, const std::set<std::uint64_t>*> rings_by_link_;
  std::map<std::uint64_t, Blocker> file_locks_;
};

/// A sentence, if that device of the kernel's numbering is a suspended one of the device-mapper.
std::string remark_on_device(const KernelState& kernel, std::uint64_t device);

}  // namespace probeline
