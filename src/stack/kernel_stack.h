// The kernel's part of a stack.
#pragma once

#include "probeline/stack.h"
#include "symbolize/text_frames.h"

namespace probeline {

/// Gives one for each of `frames`, which are those at the position. For a return address, that is the byte before it.
std::vector<StackFrame> kernel_frames(const Image& image, const Position& position, const std::vector<Frame>& frames,
                                      bool is_return_address);

struct KernelTextFrame {
  TextFrame text;
  OpenImage* image;
  std::optional<Position> position;
};

// These two read the text of /proc/PID/stack, which has to outlive the frames.
std::vector<KernelTextFrame> locate_kernel_text(Workspace& workspace, std::string_view text);
void collect_kernel_text(Workspace& workspace, std::string_view text, StackCollector& collector);

}  // namespace probeline
