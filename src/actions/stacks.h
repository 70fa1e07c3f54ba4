// What collecting a stack now and naming a hit's stack share.
#pragma once

#include "actions/workspace.h"
#include "stack/user_stack.h"

namespace probeline {

/// The images that a living process has mapped.
Result<std::vector<CodeRegion>> code_regions_of(Workspace& workspace, int pid);

/// For `CodeRegion::open`.
std::function<Resolver*(Download)> opener_of(Workspace& workspace, int pid, const Mapping& mapping);

void collect_kernel_frames(const std::vector<Frame>& frames, RuntimeAddress address, const std::string& module,
                           StackCollector& collector);

}  // namespace probeline
