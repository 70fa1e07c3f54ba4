#include "stack/kernel_stack.h"

#include "resolve/frames.h"
#include "session/anchors.h"

namespace probeline {

std::vector<StackFrame> kernel_frames(const Image& image, const Position& position, const std::vector<Frame>& frames,
                                      bool is_return_address) {
  std::vector<StackFrame> stack;
  for (const Frame& frame : frames) stack.push_back({StackFrame::Kind::kernel, frame, {}, image_label(image)});
  if (!position.unit && !image.has_made_up_addresses) {
    stack.front().offset = position.offset() + (is_return_address ? 1 : 0);
    stack.front().size = position.symbol->kallsyms_size;
    stack.front().is_return_address = is_return_address;
  }
  return stack;
}

std::vector<KernelTextFrame> locate_kernel_text(Workspace& workspace, std::string_view text) {
  std::vector<KernelTextFrame> frames;
  for (const TraceLine& line : parse_trace(text)) {
    for (const TextFrame& frame : line.frames) {
      const auto image = frame.module.empty() ? workspace.open({}) : image_of_frame(workspace, {}, frame);
      const auto position = image.and_then([&](OpenImage* found) { return locate_frame(*found, frame); });
      frames.push_back({frame, image.value_or(nullptr), position ? std::optional(*position) : std::nullopt});
    }
  }
  return frames;
}

void collect_kernel_text(Workspace& workspace, std::string_view text, StackCollector& collector) {
  for (const auto& [frame, image, position] : locate_kernel_text(workspace, text)) {
    if (!position) {
      collector.frame({.kind = StackFrame::Kind::kernel,
                       .frame = {std::string(frame.symbol)},
                       .image = std::string(frame.module),
                       .offset = frame.offset,
                       .size = frame.size.value_or(0)});
      continue;
    }
    for (const StackFrame& one : kernel_frames(*image, *position, frames_of(*position), frame.is_return_address))
      collector.frame(one);
  }
}

}  // namespace probeline
