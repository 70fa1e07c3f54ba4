// What the scheduler did lately: who slept for long and who woke them, who waited for a CPU, and who ran.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "probeline/calls.h"

namespace probeline {

struct Period {
  std::uint64_t start_ns = 0, end_ns = 0;

  std::uint64_t duration_ns() const { return end_ns - start_ns; }
};

/// A task as a probe saw it. The addresses are those of the kernel's objects, which may be gone by now.
struct SeenTask {
  int key = 0;  ///< This is its id in the first PID namespace.
  Task task;
  int own_pid = 0;
  std::uint64_t address = 0, start_ns = 0;
  std::uint64_t programs = 0;  ///< Each `execve` adds one.
  std::uint64_t cgroup = 0, cgroup_id = 0;
};

struct Sleep : Period {
  int sleeper = 0;
  std::vector<RuntimeAddress> stack;
  SeenTask waker;  ///< This is only the task that was hit, if its stack shows an interrupt.
  std::vector<RuntimeAddress> waker_stack;
  /// At most one of these is what it waited for. The stack tells which.
  std::uint64_t lock = 0, lock_flags = 0, inode = 0, memory = 0;
  std::array<std::uint64_t, 3> arguments{};  ///< They are those of its system call.
};

/// A task could have run, and did not.
struct Delay : Period {
  int task = 0;
  unsigned cpu = 0;                   ///< It ran there in the end.
  std::uint64_t throttled_group = 0;  ///< This is its `task_group`, if a quota had stopped that.
};

struct CpuSample {
  SeenTask task;  ///< It has the time and the CPU too.
  std::vector<RuntimeAddress> stack;
  RuntimeAddress in_program;  ///< It is set if the task was not in the kernel.
};

/// The newest entries, in the order that they came for each key.
template <class Entry>
class Recent {
 public:
  /// It gives the entry that had to go, if any.
  std::optional<Entry> add(int key, Entry entry) {
    by_key_[key].push_back(std::move(entry));
    keys_.push_back(key);
    if (keys_.size() <= most_entries) return std::nullopt;
    const auto oldest = by_key_.find(keys_.front());
    keys_.pop_front();
    Entry dropped = std::move(oldest->second.front());
    oldest->second.pop_front();
    if (oldest->second.empty()) by_key_.erase(oldest);
    return dropped;
  }
  const std::deque<Entry>& of(int key) const {
    const auto found = by_key_.find(key);
    return found == by_key_.end() ? nothing_ : found->second;
  }

 private:
  static constexpr std::size_t most_entries = 1 << 16;
  std::map<int, std::deque<Entry>> by_key_;
  std::deque<int> keys_;
  std::deque<Entry> nothing_;
};

struct Schedule {
  std::uint64_t shortest_sleep_ns = 0, sample_period_ns = 0;
  std::uint64_t whole_since_ns = 0;  ///< A sleep that ended before this may be missing.
  Recent<Sleep> sleeps;
  Recent<Delay> delays;
  Recent<std::shared_ptr<const CpuSample>> samples_by_task, samples_by_cpu;
};

}  // namespace probeline
