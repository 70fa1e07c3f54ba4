// Most objects only count their users. So this goes through all tasks for those that use one.
#pragma once

#include "objects/names.h"
#include "probeline/calls.h"

namespace probeline {

/// One way in which a task keeps a file or a path in use.
struct Use {
  enum class Kind { descriptor, executable, mapping, directory, root };
  Kind kind;
  KernelObject task;
  KernelPath path;
  KernelObject file;  ///< A directory and a root have none.
  std::uint64_t descriptor = 0;
};

/// Descriptors alone are far quicker to go through.
enum class Uses { descriptors, all };

/// It gives the first use that matches for each process that was there at a time of CLOCK_MONOTONIC, oldest process
/// first.
std::vector<Use> find_uses(KernelState& kernel, Uses uses, std::uint64_t time_ns,
                           const std::function<bool(const Use&)>& matches);

std::vector<Use> uses_of_file(const KernelObject& file, std::uint64_t time_ns);

/// A member of a `file_lock` or a `file_lease`, without its prefix.
KernelObject part_of_lock(const KernelObject& lock, std::string_view name);
inline constexpr std::uint64_t is_flock = 0x2;  ///< This is FL_FLOCK, among its `flags`.
std::vector<KernelObject> locks_in(const KernelObject& list);
std::vector<Use> uses_of_lock(const KernelObject& lock, std::uint64_t time_ns);

std::vector<KernelObject> all_processes(KernelState& kernel);
/// The number of a `struct pid`. It is 0 for a task outside our PID namespace.
int id_for_us(const KernelObject& id);
/// /proc takes some of a task's locks. Those of one that hangs may be taken for good, and then we would hang too.
enum class Asking { stack, memory };
bool can_ask_proc_about(const KernelObject& task, Asking what = Asking::memory);

/// Its ids are those of our PID namespace.
Party party_of_task(const KernelObject& task);

}  // namespace probeline
