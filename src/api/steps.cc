#include "bpf/objects.h"
#include "follow/roots.h"
#include "session/live_sites.h"
#include "steps/stepper.h"
#include "waits/unreturned_calls.h"
#include "why/log_recorder.h"

namespace probeline {

Result<TraceSummary> step_through(Session& session, const Request& function, const TraceScope& scope,
                                  const std::function<void(const SteppedCall&)>& on_call, const CallOptions& wanted,
                                  const ProbeOptions& options) {
  Workspace& workspace = workspace_of(session);
  const WantedCalls calls = TRY(WantedCalls::parse(wanted));
  const unsigned depth = wanted.depth.value_or(0);
  TRY(bpf::check_support());
  Follower follower(workspace, [&](FollowedFunction& followed) { plan_steps(followed, depth); });
  const std::vector<FollowedFunction*> roots = TRY(find_roots(workspace, follower, function, scope, calls, options));
  const std::vector<FollowedFunction*> callees =
      callees_to_step(follower, roots, depth, options.max_probes * probes_per_allowed_site);

  const auto recorder = TRY(Recorder::open(workspace, scope));
  auto logs = recorder ? std::make_optional<LogRecorder>(*recorder, follower) : std::nullopt;
  const std::unique_ptr<Tracer> tracer = TRY(Tracer::open(scope, workspace.options(), ring_for_journals));
  TRY(follower.start(*tracer, {.has_callees = !callees.empty(), .is_timed = true}));
  for (FollowedFunction* root : roots) TRY(follower.add_root(*root, calls));
  TRY(follower.add_callees(callees));
  std::uint64_t count = 0;
  const auto take = [&](const Record& record) {
    if (const auto log = follower.take(record)) {
      ++count;
      SteppedCall call = steps_of(follower, *log, depth);
      on_call(call);
      if (logs) recorder->add(RecordedSteps{std::move(call), logs->record(*log, RecordedLog::Question::steps, depth)});
    }
  };
  UnreturnedCalls unreturned(workspace, follower, calls);
  TraceSummary summary = TRY(tracer->run_and_finish(
      {.take = take, .count = [&] { return count; }, .before_stop = [&] { unreturned.look_at_threads(); }}));
  summary.calls = TRY(unreturned.close_run(*tracer, [](const PendingCall& /*call*/) {}));
  if (recorder) recorder->finish(summary);
  return summary;
}

}  // namespace probeline
