#include "symbolize/decoder.h"

#include "resolve/frames.h"
#include "resolve/source_lines.h"
#include "symbolize/text_frames.h"

namespace probeline {
namespace {

/// Decodes the lines that one kernel wrote: a journal has those of several boots.
class Decoder {
 public:
  Decoder(Workspace& workspace, OpenImage& kernel, const Target& target)
      : workspace_(workspace), kernel_(kernel), target_(target) {}

  void decode(std::span<const TraceLine> lines, DecodedTrace& trace) {
    // One frame that cannot be right discredits those that happen to fit.
    for (const TraceLine& line : lines) check(line);
    for (const TraceLine& line : lines) {
      DecodedLine& decoded = trace.lines.emplace_back(DecodedLine{std::string(line.text)});
      for (const TextFrame& frame : line.frames) decoded.frames.push_back(decode(frame, trace));
    }
  }

 private:
  Result<OpenImage*> image_of(const TextFrame& frame) {
    return frame.module.empty() ? &kernel_ : image_of_frame(workspace_, target_, frame);
  }

  void check(const TraceLine& line) {
    const std::string& release = workspace_.kernel().release();
    if (!line.release.empty() && !release.empty() && line.release != release)
      mismatches_.emplace(&kernel_,
                          fmt::format("The trace is from Linux {}, but the image is {}.", line.release, release));
    check_build_id(kernel_, line.build_id);
    for (const TextFrame& frame : line.frames) {
      const auto image = image_of(frame);
      if (!image) continue;
      check_build_id(**image, frame.build_id);
      if (const auto symbols = symbols_of_frame(**image, frame);
          !symbols && symbols.error().kind == ErrorKind::other_build)
        mismatches_.emplace(*image, symbols.error().cause);
    }
  }

  void check_build_id(OpenImage& image, std::string_view build_id) {
    // The kernel pads a shorter one with zeros.
    if (!build_id.empty() && !image.build_id.empty() && !to_lower(build_id).starts_with(image.build_id))
      mismatches_.emplace(
          &image, fmt::format("The trace has the build-id {}, but {} has {}.", build_id, image.name, image.build_id));
  }

  Result<void> fill(const TextFrame& frame, DecodedFrame& decoded, DecodedTrace& trace) {
    const auto opened = image_of(frame);
    // Modules are found through the kernel, so with the wrong one they are wrong too.
    for (OpenImage* suspect : {&kernel_, opened.value_or(nullptr)}) {
      const auto mismatch = mismatches_.find(suspect);
      if (mismatch == mismatches_.end()) continue;
      if (!trace.mismatch)
        trace.mismatch = make_error(ErrorKind::other_build, "{}", mismatch->second,
                                    Advice{"Give the image that wrote the trace with",
                                           suspect == &kernel_ ? Control::vmlinux : Control::module});
      return fail(ErrorKind::invalid, "The image is of another build.");
    }
    if (!opened) kernel_.warn_once(opened.error());
    if (!opened) return fail(ErrorKind::not_found, "The module {} was not found.", frame.module);
    OpenImage& image = **opened;
    if (const auto debug = image.dwarf(); !debug) {
      image.warn_once(debug.error());
      return fail(ErrorKind::no_data, "There is no debug information.");
    }
    const auto position = locate_frame(image, frame);
    const bool is_generated = frame.symbol.starts_with("bpf_") || frame.symbol.starts_with("ftrace_trampoline");
    if (!position && !is_generated && !trace.mismatch && image.symbols().named(frame.symbol).empty())
      trace.mismatch = make_error(ErrorKind::other_build, "{} The trace may be from another build.", position.error());
    decoded.frames = frames_of(TRY(Result<Position>(position)));
    decoded.source = source_of_frames(image, *position);
    return {};
  }

  DecodedFrame decode(const TextFrame& frame, DecodedTrace& trace) {
    DecodedFrame decoded{std::string(frame.symbol), frame.offset, std::string(frame.module), frame.is_reliable};
    if (const auto filled = fill(frame, decoded, trace); !filled) decoded.problem = filled.error().cause;
    return decoded;
  }

  Workspace& workspace_;
  OpenImage& kernel_;
  const Target& target_;
  std::map<OpenImage*, std::string> mismatches_;
};

}  // namespace

DecodedTrace decode_lines(Workspace& workspace, OpenImage& kernel, const Target& target,
                          const std::vector<TraceLine>& lines) {
  DecodedTrace trace;
  for (auto first = lines.begin(); first != lines.end();) {
    std::string_view release;
    const auto last = std::find_if(first, lines.end(), [&](const TraceLine& line) {
      if (release.empty()) release = line.release;
      return !line.release.empty() && line.release != release;
    });
    Decoder(workspace, kernel, target).decode({first, last}, trace);
    first = last;
  }
  return trace;
}

}  // namespace probeline
