// A task's ids as the caller knows them: in a container, those of its PID namespace.
#pragma once

#include <sys/stat.h>

#include <optional>

#include "bpf/site_program.h"

namespace probeline {

class TaskIds {
 public:
  /// Fails if the ids of `traced_pid`, unless that is 0, cannot be had.
  static Result<TaskIds> open(int traced_pid);

  /// Stores the current task's in the program's slots for them. They are zeros for a task outside the caller's
  /// namespace.
  void emit(bpf::SiteProgram& program) const;

  /// Offsets in the kernel's structures, and the caller's namespace as the kernel has it.
  struct Layout {
    std::int32_t group_leader = 0, thread_pid = 0;                 ///< These are in `task_struct`.
    std::int32_t level = 0, numbers = 0;                           ///< These are in `pid`.
    std::int32_t number = 0, owner = 0, size_of_number_entry = 0;  ///< These are in `upid`.
    std::int32_t own_level = 0;
    std::uint64_t own_namespace = 0;
  };

 private:
  std::optional<struct stat> namespace_;  ///< It is missing in the first namespace.
  std::optional<Layout> layout_;
};

bool is_in_first_pid_namespace();
/// An array that has room for each thread, by its id in that namespace.
Result<Descriptor> create_array_by_thread(std::size_t value_size);

}  // namespace probeline
