// Source frames for the stack traces in a kernel's log.
#pragma once

#include <map>

#include "probeline/symbolize.h"
#include "session/log_kernels.h"
#include "symbolize/text_frames.h"

namespace probeline {

struct LocatedFrame {
  OpenImage* image;
  ResolvedSite site;
};

/// Decodes the lines that one kernel wrote.
class BootDecoder {
 public:
  BootDecoder(Workspace& workspace, OpenImage& kernel, const Target& target)
      : workspace_(workspace), kernel_(kernel), target_(target) {}

  /// One frame that cannot be right discredits those that happen to fit, so all are checked first.
  void check(const TraceLine& line);
  void discredit(OpenImage& image, std::string why) { mismatches_.emplace(&image, std::move(why)); }
  Result<LocatedFrame> locate(const TextFrame& frame);
  DecodedFrame decode(const TextFrame& frame);
  /// What has kept a frame from being located, if that was an image of another build.
  const std::optional<Error>& mismatch() const { return mismatch_; }

 private:
  Result<OpenImage*> image_of(const TextFrame& frame);
  void check_build_id(OpenImage& image, std::string_view build_id);

  Workspace& workspace_;
  OpenImage& kernel_;
  const Target& target_;
  std::map<OpenImage*, std::string> mismatches_;
  std::optional<Error> mismatch_;
};

/// For a log that comes in parts, and may have several boots.
class LogDecoder {
 public:
  LogDecoder(LogKernels& kernels, const Target& target) : kernels_(kernels), target_(target) {}
  Result<DecodedTrace> decode(std::string_view text);

 private:
  LogKernels& kernels_;
  Workspace* workspace_ = nullptr;
  const Target& target_;
  std::string context_, release_;
  std::optional<BootDecoder> boot_;
};

}  // namespace probeline
