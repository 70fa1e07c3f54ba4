// The kernel's part of a stack.
#pragma once

#include "probeline/stack.h"
#include "session/workspace.h"

namespace probeline {

void collect_kernel_frames(const std::vector<Frame>& frames, RuntimeAddress address, const std::string& module,
                           StackCollector& collector);

/// From /proc/PID/stack.
void collect_kernel_text(Workspace& workspace, std::string_view text, StackCollector& collector);

}  // namespace probeline
