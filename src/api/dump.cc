#include "probeline/dump.h"

#include "explain/log_explainer.h"
#include "waits/stuck_tasks.h"
#include "why/call_arguments.h"

namespace probeline {

Result<std::vector<Explanation>> explain_dump(Session& session, const Target& target, const std::string& path) {
  LogKernels kernels(workspace_of(session));
  const std::unique_ptr<DumpedKernel> dumped = TRY(DumpedKernel::open(kernels, target, path));
  return LogExplainer(kernels, target, dumped.get()).explain(TRY(dumped->log()), true);
}

Result<StuckTasks> find_stuck_tasks_in_dump(Session& session, const std::string& path, const TraceScope& scope) {
  LogKernels kernels(workspace_of(session));
  const Target kernel;
  const std::unique_ptr<DumpedKernel> dumped = TRY(DumpedKernel::open(kernels, kernel, path));
  Workspace& workspace = dumped->state().workspace();
  Follower follower(workspace, [](FollowedFunction& /*function*/) {});
  const auto arguments_of = [&](const std::string& system_call, const WaitingThread& thread) {
    return arguments_in_registers(workspace, follower, system_call, thread);
  };
  const std::uint64_t missed = dumped->dump().missed_reads();
  StuckFinder finder(dumped->state(), arguments_of, [&](const KernelObject& task) { return dumped->look_at(task); });
  if (dumped->dump().missed_reads() != missed)
    return fail(ErrorKind::damaged, "Some tasks are missing from {}. The dump is cut short, or has left out too much.",
                path);
  return finder.in_scope(scope);
}

}  // namespace probeline
