#include "trace/task_filter.h"

#include <unistd.h>

#include "trace/conditions.h"

namespace probeline {
namespace {

using namespace bpf;

constexpr std::size_t most_followed_tasks = 8192;

/// An update stores what is at `stack::value`. The helper's result is in r0.
void emit_task_operation(Assembler& program, bpf_func_id operation, const Descriptor& map, Register task) {
  program.store(frame, stack::key, task);
  program.point(r3, frame, stack::value);
  program.set(r4, BPF_ANY);
  program.call_on_map(operation, map.get(), stack::key);
}

Register tracepoint_argument(Assembler& program, int number) {
  program.load(r0, context, std::int64_t{8} * number);
  return r0;
}

}  // namespace

Result<TaskFilter> TaskFilter::create(const TraceScope& scope, int command_pid,
                                      const std::function<void(Assembler&)>& emit_loss) {
  TaskFilter filter(scope, TRY(TaskIds::open(scope.pid)));
  if (command_pid != 0) TRY(filter.follow(command_pid, emit_loss));
  return filter;
}

// Tasks are known by their address, which takes no layout of the kernel's structures. The command joins when it execs.
// A task's value is its pid from its first exec on, and 0 before.
Result<void> TaskFilter::follow(int command_pid, const std::function<void(Assembler&)>& emit_loss) {
  followed_ = TRY(create_map(BPF_MAP_TYPE_HASH, 8, 8, most_followed_tasks));
  SiteProgram on_exec(false);
  const Mark is_followed = on_exec.mark();
  const Mark other = on_exec.mark();
  ids_.emit(on_exec);
  on_exec.load(r0, frame, stack::task_ids + 4, BPF_W);
  on_exec.store(frame, stack::value, r0);
  on_exec.jump_if(BPF_JEQ, r0, command_pid, is_followed);
  emit_task_operation(on_exec, BPF_FUNC_map_lookup_elem, followed_, tracepoint_argument(on_exec, 0));
  on_exec.jump_if(BPF_JEQ, r0, 0, other);
  on_exec.place(is_followed);
  emit_task_operation(on_exec, BPF_FUNC_map_update_elem, followed_, tracepoint_argument(on_exec, 0));
  on_exec.place(other);
  on_exec.leave();

  SiteProgram on_fork(false);
  const Mark done = on_fork.mark();
  on_fork.store_number(frame, stack::value, 0);
  emit_task_operation(on_fork, BPF_FUNC_map_lookup_elem, followed_, tracepoint_argument(on_fork, 0));
  on_fork.jump_if(BPF_JEQ, r0, 0, done);
  emit_task_operation(on_fork, BPF_FUNC_map_update_elem, followed_, tracepoint_argument(on_fork, 1));
  on_fork.jump_if(BPF_JEQ, r0, 0, done);
  emit_loss(on_fork);
  on_fork.place(done);
  on_fork.leave();

  SiteProgram on_free(false);
  emit_task_operation(on_free, BPF_FUNC_map_delete_elem, followed_, tracepoint_argument(on_free, 0));
  on_free.leave();

  followers_.push_back(TRY(attach_to_tracepoint("sched_process_exec", on_exec)));
  followers_.push_back(TRY(attach_to_tracepoint("sched_process_fork", on_fork)));
  followers_.push_back(TRY(attach_to_tracepoint("sched_process_free", on_free)));
  return {};
}

void TaskFilter::emit(Assembler& program, Mark otherwise) const {
  ids_.emit(program);
  program.load(r0, frame, stack::task_ids + 4, BPF_W);
  program.jump_if(scope_->pid != 0 ? BPF_JNE : BPF_JEQ, r0, scope_->pid != 0 ? scope_->pid : getpid(), otherwise);
  if (followed_) {
    program.call(BPF_FUNC_get_current_task);
    emit_task_operation(program, BPF_FUNC_map_lookup_elem, followed_, r0);
    program.jump_if(BPF_JEQ, r0, 0, otherwise);
  }
  if (!scope_->comm.empty()) emit_comm_test(program, scope_->comm, otherwise);
}

std::vector<int> TaskFilter::programs_of_command() const {
  std::vector<int> pids;
  for (const auto& [task, pid] : entries_of<std::uint64_t, std::uint64_t>(followed_)) {
    if (pid != 0) pids.push_back(static_cast<int>(pid));
  }
  return pids;
}

}  // namespace probeline
