#include "symbolize/decoder.h"

#include "base/text.h"
#include "resolve/frames.h"
#include "statements/near_source.h"

namespace probeline {

Result<OpenImage*> BootDecoder::image_of(const TextFrame& frame) {
  return frame.module.empty() ? &kernel_ : image_of_frame(workspace_, target_, frame);
}

void BootDecoder::check(const TraceLine& line) {
  if (const std::string release = line.release.empty() ? "" : workspace_.kernel().release();
      !release.empty() && line.release != release)
    discredit(kernel_, fmt::format("The trace is from Linux {}, but the image is {}.", line.release, release));
  check_build_id(kernel_, line.build_id);
  for (const TextFrame& frame : line.frames) {
    const auto image = image_of(frame);
    if (!image) continue;
    check_build_id(**image, frame.build_id);
    if (const auto symbols = symbols_of_frame(**image, frame);
        !symbols && symbols.error().kind == ErrorKind::other_build)
      discredit(**image, symbols.error().cause);
  }
}

void BootDecoder::check_build_id(OpenImage& image, std::string_view build_id) {
  // The kernel pads a shorter one with zeros.
  if (!build_id.empty() && !image.build_id.empty() && !to_lower(build_id).starts_with(image.build_id))
    discredit(image,
              fmt::format("The trace has the build-id {}, but {} has {}.", build_id, image.name, image.build_id));
}

Result<LocatedFrame> BootDecoder::locate(const TextFrame& frame) {
  const auto opened = image_of(frame);
  // Modules are found through the kernel, so with the wrong one they are wrong too.
  for (OpenImage* suspect : {&kernel_, opened.value_or(nullptr)}) {
    const auto mismatch = mismatches_.find(suspect);
    if (mismatch == mismatches_.end()) continue;
    if (!mismatch_)
      mismatch_ = make_error(
          ErrorKind::other_build, "{}", mismatch->second,
          Advice{"Give the image that wrote the trace with", suspect == &kernel_ ? Control::vmlinux : Control::module});
    return fail(ErrorKind::invalid, "The image is of another build.");
  }
  if (!opened) kernel_.warn_once(opened.error());
  if (!opened) return fail(ErrorKind::not_found, "The module {} was not found.", frame.module);
  OpenImage& image = **opened;
  if (const auto debug = image.dwarf(); !debug) image.warn_once(debug.error());
  const auto position = locate_frame(image, frame);
  const bool is_generated = frame.symbol.starts_with("bpf_") || frame.symbol.starts_with("ftrace_trampoline");
  if (!position && image.debug && !is_generated && !mismatch_ && image.symbols().family(frame.symbol).empty())
    mismatch_ = make_error(ErrorKind::other_build, "{} The trace may be from another build.", position.error());
  if (!position)
    return image.debug ? fail(position.error()) : fail(ErrorKind::no_data, "There is no debug information.");
  return LocatedFrame{&image, site_of_frame(image, *position, frame)};
}

DecodedFrame BootDecoder::decode(const TextFrame& frame) {
  DecodedFrame decoded{std::string(frame.symbol), frame.offset, std::string(frame.module), frame.is_reliable};
  const auto located = locate(frame);
  if (!located || !located->image->dwarf()) {
    decoded.problem = located ? "There is no debug information." : located.error().cause;
    return decoded;
  }
  const auto& [image, site] = *located;
  decoded.frames = frames_from(site.position, site.scope, site.source);
  decoded.source = source_of_frames(*image, site.position, site.scope, site.source);
  decoded.caveat = doubt_about(*image, site.position, frame);
  return decoded;
}

Result<DecodedTrace> LogDecoder::decode(std::string_view text) {
  constexpr std::size_t context_size = 8 << 10;  // The registers lie between arm64's `pc` and its repeat.
  const std::vector<TraceLine> lines = parse_trace(text, context_);
  context_.append(text.substr(text.size() - std::min(text.size(), context_size)));
  context_.erase(0, context_.size() - std::min(context_.size(), context_size));
  DecodedTrace trace;
  for (auto first = lines.begin(); first != lines.end();) {
    const auto last = std::find_if(first, lines.end(), [&](const TraceLine& line) {
      if (release_.empty()) release_ = line.release;
      return !line.release.empty() && line.release != release_;
    });
    Workspace* workspace = TRY(kernels_.for_lines({first, last}));
    if (std::exchange(workspace_, workspace) != workspace || !boot_)
      boot_.emplace(*workspace, *TRY(workspace->open({})), target_);
    std::for_each(first, last, [&](const TraceLine& line) { boot_->check(line); });
    for (; first != last; ++first) {
      DecodedLine& decoded = trace.lines.emplace_back(DecodedLine{std::string(first->text)});
      for (const TextFrame& frame : first->frames) decoded.frames.push_back(boot_->decode(frame));
    }
    if (!trace.mismatch) trace.mismatch = boot_->mismatch();
    if (last == lines.end()) break;
    boot_.reset();
    release_.clear();
  }
  return trace;
}

}  // namespace probeline
