// `--trace FUNC%return` in a program.
#pragma once

#include "calls/exit_watch.h"
#include "trace/plan.h"

namespace probeline {

/// Attaches the probes that see one function return, and has to last until they have run.
class TracedReturn {
 public:
  /// Fills in the program of a return.
  using Writer = std::function<Result<void>(bpf::SiteProgram& program, bpf::Label done)>;

  Result<void> attach(Workspace& workspace, Tracer& tracer, const TraceScope& scope, const TracedSite& traced,
                      const Writer& write);

 private:
  std::optional<CallTable> calls_;
  std::unique_ptr<ExitWatch> exits_;
};

}  // namespace probeline
