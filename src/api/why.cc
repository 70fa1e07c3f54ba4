#include "bpf/objects.h"
#include "why/investigation.h"

namespace probeline {

Result<TraceSummary> explain_calls(Session& session, const Request& subject, const TraceScope& scope,
                                   const std::function<void(const Call&)>& on_call, const WhyOptions& why,
                                   const ProbeOptions& options) {
  const WantedCalls wanted = TRY(WantedCalls::parse(why.calls));
  TRY(bpf::check_support());
  // These are taken once, so that each run of the command gets the same.
  TraceScope fixed = scope;
  fixed.surroundings = surroundings_for(scope);
  return Investigation(workspace_of(session), fixed, why, wanted, options, on_call).run(subject);
}

}  // namespace probeline
