// The kernel's part of a stack.
#pragma once

#include "probeline/stack.h"
#include "session/workspace.h"

namespace probeline {

/// Gives one for each of `frames`, which are those at the position. For a return address, that is the byte before it.
std::vector<StackFrame> kernel_frames(const Image& image, const Position& position, const std::vector<Frame>& frames,
                                      bool is_return_address);

/// The text is that of /proc/PID/stack.
void collect_kernel_text(Workspace& workspace, std::string_view text, StackCollector& collector);

}  // namespace probeline
