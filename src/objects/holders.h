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
std::vector<Use> find_uses(LiveKernel& kernel, Uses uses, std::uint64_t time_ns,
                           const std::function<bool(const Use&)>& matches);

/// Its ids are those of our PID namespace.
Party party_of_task(const KernelObject& task);

}  // namespace probeline
