#include "bpf/objects.h"
#include "why/investigation.h"

namespace probeline {
namespace {

Result<TraceSummary> investigate(Session& session, const Request& subject, bool may_be_system_call,
                                 const TraceScope& scope, const std::function<void(const Call&)>& on_call,
                                 const WhyOptions& why, const ProbeOptions& options) {
  const WantedCalls wanted = TRY(WantedCalls::parse(why.calls));
  TRY(bpf::check_support());
  // These are taken once, so that each run of the command gets the same.
  TraceScope fixed = scope;
  fixed.surroundings = surroundings_for(scope);
  return Investigation(workspace_of(session), fixed, why, wanted, options, on_call).run(subject, may_be_system_call);
}

}  // namespace

Result<TraceSummary> explain_returns(Session& session, const Target& target, std::string_view function,
                                     std::string_view returns, const TraceScope& scope,
                                     const std::function<void(const Call&)>& on_call, const ProbeOptions& options) {
  TRY(parse_spec(function));
  return investigate(session, {target, std::string(function)}, false, scope, on_call,
                     {{.returns = std::string(returns), .depth = 0}}, options);
}

Result<TraceSummary> explain_calls(Session& session, const Request& subject, const TraceScope& scope,
                                   const std::function<void(const Call&)>& on_call, const WhyOptions& why,
                                   const ProbeOptions& options) {
  return investigate(session, subject, true, scope, on_call, why, options);
}

}  // namespace probeline
