#include "actions/addresses.h"
#include "probeline/symbolize.h"
#include "resolve/frames.h"
#include "resolve/source_lines.h"

namespace probeline {
namespace {

/// Decodes the lines that one kernel wrote: a journal has those of several boots.
class Decoder {
 public:
  Decoder(Workspace& workspace, Resolver& kernel, const Target& target)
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
  Result<Resolver*> image_of(const TextFrame& frame) {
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
      if (const auto symbols = symbols_of_frame(**image, frame); !symbols && symbols.error().code == EINVAL)
        mismatches_.emplace(*image, symbols.error().message);
    }
  }

  void check_build_id(Resolver& resolver, std::string_view build_id) {
    const Image& image = resolver.image();
    // The kernel pads a shorter one with zeros.
    if (!build_id.empty() && !image.build_id.empty() && !to_lower(build_id).starts_with(image.build_id))
      mismatches_.emplace(&resolver, fmt::format("The trace has the build-id {}, but {} has {}.", build_id, image.name,
                                                 image.build_id));
  }

  Result<void> fill(const TextFrame& frame, DecodedFrame& decoded, DecodedTrace& trace) {
    const auto image = image_of(frame);
    // Modules are found through the kernel, so with the wrong one they are wrong too.
    for (Resolver* suspect : {&kernel_, image.value_or(nullptr)}) {
      const auto mismatch = mismatches_.find(suspect);
      if (mismatch == mismatches_.end()) continue;
      if (!trace.mismatch)
        trace.mismatch = {EINVAL, compose("{}\n  Give the image that wrote the trace with -k, or the module with -m.",
                                          mismatch->second)};
      return fail(EINVAL, "The image is of another build.");
    }
    if (!image) kernel_.warn_once(image.error());
    if (!image) return fail(ENOENT, "The module {} was not found.", frame.module);
    Resolver& resolver = **image;
    if (const auto debug = resolver.debug(); !debug) {
      resolver.warn_once(debug.error());
      return fail(ENODATA, "There is no debug information.");
    }
    const auto position = locate_frame(resolver, frame);
    const bool is_generated = frame.symbol.starts_with("bpf_") || frame.symbol.starts_with("ftrace_trampoline");
    if (!position && !is_generated && !trace.mismatch && resolver.symbols().named(frame.symbol).empty())
      trace.mismatch = {EINVAL, position.error().message + " The trace may be from another build."};
    decoded.frames = frames_of(TRY(Result<Position>(position)));
    decoded.source = source_of_frames(resolver, *position);
    return {};
  }

  DecodedFrame decode(const TextFrame& frame, DecodedTrace& trace) {
    DecodedFrame decoded{std::string(frame.symbol), frame.offset, std::string(frame.module), frame.is_reliable};
    if (const auto filled = fill(frame, decoded, trace); !filled) decoded.problem = filled.error().message;
    return decoded;
  }

  Workspace& workspace_;
  Resolver& kernel_;
  const Target& target_;
  std::map<Resolver*, std::string> mismatches_;
};

}  // namespace

Result<DecodedTrace> decode_trace(Session& session, const Target& target, std::string_view text) {
  if (target.kind != Target::Kind::kernel && target.kind != Target::Kind::module)
    return fail(EINVAL, "--decode reads a kernel's traces. For a program's addresses, use --resolve.");
  Workspace& workspace = workspace_of(session);
  Resolver& kernel = *TRY(workspace.resolver({}));
  const std::vector<TraceLine> lines = parse_trace(text);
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
