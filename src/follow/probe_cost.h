// What the two probes of a timing add to each call, measured on a function that does next to nothing.
#pragma once

#include "session/workspace.h"

namespace probeline {

Result<std::uint64_t> cost_of_kernel_probes(Workspace& workspace, bool uses_return_probe);
Result<std::uint64_t> cost_of_uprobes();

}  // namespace probeline
