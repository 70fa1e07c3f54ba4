#include "probeline/stuck.h"

#include "bpf/objects.h"
#include "record/recorder.h"
#include "trace/cgroups.h"
#include "waits/stuck_tasks.h"
#include "why/call_arguments.h"

namespace probeline {

Result<StuckTasks> find_stuck_tasks(Session& session, const TraceScope& scope) {
  Workspace& workspace = workspace_of(session);
  TRY(bpf::check_support());
  if (scope.pid != 0) TRY(list_threads(scope.pid));
  if (!scope.cgroup.empty()) TRY(find_cgroup(scope.cgroup));
  if (!has_own_proc())
    return fail(ErrorKind::unsupported, "/proc is that of another PID namespace, so it cannot say where tasks wait.");
  const std::unique_ptr<KernelState> kernel = TRY(KernelState::open(workspace));
  if (!kernel->own_task()["thread_pid"]) return fail(ErrorKind::unsupported, "The kernel's tasks cannot be read.");
  const std::unique_ptr<Recorder> recorder = TRY(Recorder::open(workspace, scope));

  Follower follower(workspace, [](FollowedFunction& /*function*/) {});
  const auto arguments_of = [&](const std::string& system_call, const WaitingThread& thread) {
    return arguments_in_registers(workspace, follower, system_call, thread);
  };
  StuckTasks stuck = StuckFinder(*kernel, arguments_of).in_scope(scope);
  if (!recorder) return stuck;
  TraceSummary summary{.hits = stuck.tasks.size(), .missed = 0};
  recorder->add(stuck);
  recorder->finish(summary);
  if (summary.recording_error) return fail(*summary.recording_error);
  return stuck;
}

}  // namespace probeline
