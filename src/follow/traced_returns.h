// `--trace FUNC%return` in a program.
#pragma once

#include "follow/exit_watch.h"
#include "trace/plan.h"

namespace probeline {

/// Attaches the probes that see one function return, and has to last until they have run.
class TracedReturn {
 public:
  /// Fills in the program of a return.
  using Writer = std::function<Result<void>(bpf::SiteProgram& program, bpf::Label done)>;

  /// With `force`, a function whose ends cannot all be probed gets a return probe.
  Result<void> attach(Workspace& workspace, Tracer& tracer, const TracedSite& traced, bool force, const Writer& write);

 private:
  std::optional<CallTable> calls_;
  std::unique_ptr<ExitWatch> exits_;
};

}  // namespace probeline
