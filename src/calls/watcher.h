// Puts the probes on a function that tell, for each call, the path that it took.
#pragma once

#include "calls/explainer.h"
#include "calls/recorder.h"
#include "session/workspace.h"

namespace probeline {

// One function takes many more probes than one line.
inline constexpr std::size_t probes_per_allowed_site = 4;

/// Attaches the probes of one function, and has to last until they have run.
class Watcher {
 public:
  Watcher(Workspace& workspace, Tracer& tracer, WatchedFunction& function)
      : workspace_(workspace), tracer_(tracer), function_(function), image_(*function.image) {}

  Result<void> watch(std::uint32_t number, const WantedReturn& wanted, std::size_t most_probes);

 private:
  std::uint32_t lay_out_record();
  bool can_probe(const Step& step) const;
  bool watch_step(std::uint32_t index);

  Workspace& workspace_;
  Tracer& tracer_;
  WatchedFunction& function_;
  OpenImage& image_;
  std::optional<CallRecorder> recorder_;
  std::unique_ptr<ExitWatch> exits_;
  Result<void> failure_;
};

}  // namespace probeline
