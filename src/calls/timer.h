// Puts the probes of a stopwatch on functions or lines.
#pragma once

#include "calls/stopwatch.h"
#include "session/target_sites.h"

namespace probeline {

struct Ends {
  std::vector<ImageSites> starts;
  std::vector<ImageSites> stops;  ///< None for whole functions.
};

/// Attaches the probes of one timing, and has to last until they have run.
class Timer {
 public:
  Timer(Workspace& workspace, Tracer& tracer, const Stopwatch& stopwatch)
      : workspace_(workspace), tracer_(tracer), stopwatch_(stopwatch) {}

  Result<void> attach(const Ends& ends);
  bool uses_return_probe() const;

 private:
  Result<void> attach_function(OpenImage& image, const Position& entry);
  Result<void> attach_line(OpenImage& image, const Position& position, bool is_stop);

  Workspace& workspace_;
  Tracer& tracer_;
  const Stopwatch& stopwatch_;
  std::vector<std::unique_ptr<ExitWatch>> watches_;
};

}  // namespace probeline
