// Where a process's images are, for unwinding through them.
#pragma once

#include "session/workspace.h"
#include "stack/address_space.h"

namespace probeline {

/// The images that a living process has mapped.
Result<std::vector<CodeRegion>> code_regions_of(Workspace& workspace, int pid);

/// Makes a `CodeRegion::open`.
std::function<OpenImage*(Download)> opener_of(Workspace& workspace, int pid, const Mapping& mapping);

}  // namespace probeline
