// `--trace FUNC%return` in a program.
#pragma once

#include "actions/trace_plan.h"
#include "trace/exit_watch.h"

namespace probeline {

/// Attaches the probes that see one function return, and has to last until they have run.
class TracedReturn {
 public:
  /// Fills in a program from behind the tracer's filter.
  using Writer = std::function<Result<void>(bpf::SiteProgram& program, bpf::Mark done)>;

  Result<void> attach(Workspace& workspace, Tracer& tracer, const TraceScope& scope, const TracedSite& traced,
                      const Writer& write);

 private:
  std::optional<CallTable> calls_;
  std::unique_ptr<ExitWatch> exits_;
};

}  // namespace probeline
