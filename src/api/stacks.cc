#include <unistd.h>

#include "stack/code_regions.h"
#include "stack/kernel_stack.h"
#include "stack/user_stack.h"

namespace probeline {

[[gnu::noinline]] Result<void> collect_stack(Session& session, int pid, int tid, const StackFeatures& features,
                                             StackCollector& collector) {
  Workspace& workspace = workspace_of(session);
  const std::string task = fmt::format("/proc/{}/task/{}", pid, tid);
  if (is_absent(task)) return fail(ErrorKind::no_such_process, "Process {} has no thread {}.", pid, tid);
  const bool is_caller = pid == getpid() && tid == gettid();
  if (features.kernel && !workspace.options().vmlinux.empty()) TRY(workspace.kernel().require_running());

  // The kernel's frames are read first, since pausing the thread makes it leave them.
  constexpr std::uint64_t running = UINT64_MAX;
  const std::uint64_t blocked = is_caller ? running : blocked_stack_pointer(pid, tid).value_or(running);
  const auto kernel_text = features.kernel && blocked != running ? read_file(task + "/stack") : "";
  const bool has_user_side = blocked != 0 && (features.native || features.jit || features.labels);
  const auto snapshot = has_user_side ? std::optional(TRY(take_snapshot(pid, tid))) : std::nullopt;
  if (!kernel_text) {
    const int code = kernel_text.error().code;
    collector.gap(geteuid() != 0 && (code == EACCES || code == EPERM)
                      ? "kernel frames take root"
                      : fmt::format("{}/stack cannot be read: {}", task, describe_errno(code)));
  } else if (!kernel_text->empty() && snapshot && snapshot->stack_pointer() != blocked) {
    collector.gap("the thread left the kernel while it was being paused");
  } else {
    collect_kernel_text(workspace, *kernel_text, collector);
  }
  if (!snapshot) return {};
  UserProcess process(pid, TRY(code_regions_of(workspace, pid)));
  process.reader = tid;
  // The caller's own stack starts at the caller.
  collect_user_frames(process, *snapshot, features, collector,
                      is_caller ? reinterpret_cast<std::uintptr_t>(__builtin_dwarf_cfa()) : 0);
  return {};
}

}  // namespace probeline
