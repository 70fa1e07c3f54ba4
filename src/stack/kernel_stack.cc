#include "stack/kernel_stack.h"

#include "resolve/frames.h"
#include "symbolize/text_frames.h"

namespace probeline {

void collect_kernel_frames(const std::vector<Frame>& frames, RuntimeAddress address, const std::string& module,
                           StackCollector& collector) {
  for (const Frame& frame : frames) collector.frame({StackFrame::Kind::kernel, frame, address, module});
}

void collect_kernel_text(Workspace& workspace, std::string_view text, StackCollector& collector) {
  for (const TraceLine& line : parse_trace(text)) {
    for (const TextFrame& frame : line.frames) {
      const auto image = frame.module.empty() ? workspace.open({}) : image_of_frame(workspace, {}, frame);
      const auto frames = image.and_then([&](OpenImage* image) { return locate_frame(*image, frame); }).map(frames_of);
      collect_kernel_frames(frames.value_or(std::vector<Frame>{{std::string(frame.symbol)}}), {},
                            std::string(frame.module), collector);
    }
  }
}

}  // namespace probeline
