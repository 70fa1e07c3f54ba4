#include "bpf/objects.h"
#include "why/investigation.h"
#include "why/slow_calls.h"

namespace probeline {

Result<TraceSummary> explain_calls(Session& session, const Request& subject, const TraceScope& scope,
                                   const std::function<void(const Call&)>& on_call, const WhyOptions& why,
                                   const ProbeOptions& options) {
  const WantedCalls wanted = TRY(WantedCalls::parse(why.calls));
  TRY(bpf::check_support());
  // Unpacking a tarball in the middle of the trace would lose calls.
  if (subject.target.kind != Target::Kind::program) workspace_of(session).kernel().own_sources();
  // These are taken once, so that each run of the command gets the same.
  TraceScope fixed = scope;
  fixed.surroundings = surroundings_for(scope);
  if (subject.spec.empty() && wanted.slower_than_ns) {
    if (why.stack || why.rerun)
      return fail(ErrorKind::invalid, "A stack or another run needs the name of a system call or a function.");
    return explain_slow_calls(workspace_of(session), fixed, wanted, on_call);
  }
  return Investigation(workspace_of(session), fixed, why, wanted, options, on_call).run(subject);
}

}  // namespace probeline
