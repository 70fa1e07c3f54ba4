
#include "base/cursor.h"
#include "bpf/objects.h"
#include "calls/explainer.h"
#include "calls/roots.h"
#include "session/live_sites.h"

namespace probeline {
namespace {

std::string path_key(const Call& call) {
  std::string key = fmt::format("{} {} {}", call.function, call.returned.text, static_cast<int>(call.cause));
  for (const Decision& decision : call.path) key += " " + to_string(decision.point);
  return key;
}

}  // namespace

Result<TraceSummary> explain_returns(Session& session, const Target& target, std::string_view function,
                                     std::string_view returns, const TraceScope& scope,
                                     const std::function<void(const Call&)>& on_call, const ProbeOptions& options) {
  Workspace& workspace = workspace_of(session);
  WantedCalls wanted = TRY(WantedCalls::parse({.returns = std::string(returns)}));
  if (!wanted.returns) wanted.returns = {.is_any_error = true};
  TRY(bpf::check_support());
  Follower follower(workspace, plan_decisions);
  const std::vector<FollowedFunction*> roots =
      TRY(find_roots(workspace, follower, {target, std::string(function)}, scope, wanted, options));
  const std::unique_ptr<Tracer> tracer = TRY(Tracer::open(scope, workspace.options(), ring_for_journals));
  TRY(follower.start(*tracer, {}));
  for (FollowedFunction* root : roots) TRY(follower.add_root(*root, wanted));

  std::map<std::string, std::size_t> path_numbers;
  std::uint64_t calls = 0;
  const auto take = [&](const Record& record) {
    const auto log = follower.take(record);
    if (!log) return;
    Call call = explain_invocation(*log, log->root(), log->events.back().header.value);
    call.path_number = path_numbers.try_emplace(path_key(call), path_numbers.size() + 1).first->second;
    ++calls;
    on_call(call);
  };
  return tracer->run_and_finish({.take = take, .count = [&] { return calls; }});
}

}  // namespace probeline
