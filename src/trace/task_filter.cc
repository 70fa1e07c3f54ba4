#include "trace/task_filter.h"

#include <fcntl.h>
#include <unistd.h>

#include "trace/cgroups.h"
#include "trace/conditions.h"

namespace probeline {
namespace {

using namespace bpf;

constexpr std::size_t most_followed_tasks = 8192;

/// The helper's result is in r0. Only an update takes `value`.
void emit_task_operation(Assembler& program, bpf_func_id operation, const Descriptor& map, Register task,
                         std::int64_t value = 0) {
  const StackSlot key = program.reserve(8);
  program.store(frame, key, task);
  program.point(r3, frame, value);
  program.set(r4, BPF_ANY);
  program.call_on_map(operation, map.get(), key);
}

Register tracepoint_argument(Assembler& program, int number) {
  program.load(r0, context, std::int64_t{8} * number);
  return r0;
}

}  // namespace

Result<TaskFilter> TaskFilter::create(const TraceScope& scope, int command_pid,
                                      const std::function<void(Assembler&)>& emit_loss) {
  TaskFilter filter(scope, TRY(TaskIds::open(scope.pid)));
  if (!scope.cgroup.empty()) {
    const Descriptor folder = TRY(open_file(TRY(find_cgroup(scope.cgroup)), O_RDONLY | O_DIRECTORY));
    const int number = folder.get();
    filter.cgroup_ = TRY(create_map(BPF_MAP_TYPE_CGROUP_ARRAY, 4, 4, 1));
    TRY(write_variable(filter.cgroup_, &number));
  }
  if (command_pid != 0) TRY(filter.follow(command_pid, emit_loss));
  return filter;
}

// Tasks are known by their address, which takes no layout of the kernel's structures. The command joins when it execs.
// A task's value is 1 until it exits, and 0 from then until it is freed.
Result<void> TaskFilter::follow(int command_pid, const std::function<void(Assembler&)>& emit_loss) {
  followed_ = TRY(create_map(BPF_MAP_TYPE_HASH, 8, 8, most_followed_tasks));
  command_pid_ = TRY(create_variable(8));
  TRY(expect_command(command_pid));
  SiteProgram on_exec(false);
  const Label is_followed = on_exec.label();
  const Label other = on_exec.label();
  ids_.emit(on_exec);
  const std::int64_t is_living = on_exec.reserve_for_good(8);
  on_exec.store_number(frame, is_living, 1);
  on_exec.load(r0, frame, on_exec.pid_slot(), BPF_W);
  on_exec.set_map_value(r1, command_pid_.get());
  on_exec.load(r1, r1, 0);
  on_exec.jump_if_register(BPF_JEQ, r0, r1, is_followed);
  emit_task_operation(on_exec, BPF_FUNC_map_lookup_elem, followed_, tracepoint_argument(on_exec, 0));
  on_exec.jump_if(BPF_JEQ, r0, 0, other);
  on_exec.place(is_followed);
  emit_task_operation(on_exec, BPF_FUNC_map_update_elem, followed_, tracepoint_argument(on_exec, 0), is_living);
  on_exec.place(other);
  on_exec.leave();

  // sched_process_fork would leave out the threads that io_uring starts in a process.
  SiteProgram on_fork(false);
  const Label done = on_fork.label();
  const std::int64_t is_born = on_fork.reserve_for_good(8);
  on_fork.store_number(frame, is_born, 1);
  on_fork.call_for_task(BPF_FUNC_map_lookup_elem, followed_.get());
  on_fork.jump_if(BPF_JEQ, r0, 0, done);
  emit_task_operation(on_fork, BPF_FUNC_map_update_elem, followed_, tracepoint_argument(on_fork, 0), is_born);
  on_fork.jump_if(BPF_JEQ, r0, 0, done);
  emit_loss(on_fork);
  on_fork.place(done);
  on_fork.leave();

  SiteProgram on_exit(false);
  const Label is_unknown = on_exit.label();
  emit_task_operation(on_exit, BPF_FUNC_map_lookup_elem, followed_, tracepoint_argument(on_exit, 0));
  on_exit.jump_if(BPF_JEQ, r0, 0, is_unknown);
  on_exit.store_number(r0, 0, 0);
  on_exit.place(is_unknown);
  on_exit.leave();

  SiteProgram on_free(false);
  emit_task_operation(on_free, BPF_FUNC_map_delete_elem, followed_, tracepoint_argument(on_free, 0));
  on_free.leave();

  followers_.push_back(TRY(attach_to_tracepoint("sched_process_exec", on_exec)));
  followers_.push_back(TRY(attach_to_tracepoint("task_newtask", on_fork)));
  followers_.push_back(TRY(attach_to_tracepoint("sched_process_exit", on_exit)));
  followers_.push_back(TRY(attach_to_tracepoint("sched_process_free", on_free)));
  return {};
}

Result<void> TaskFilter::expect_command(int pid) const {
  const auto value = static_cast<std::uint64_t>(pid);
  return write_variable(command_pid_, &value);
}

void TaskFilter::emit(SiteProgram& program, Label otherwise) const {
  ids_.emit(program);
  program.load(r0, frame, program.pid_slot(), BPF_W);
  program.jump_if(scope_->pid != 0 ? BPF_JNE : BPF_JEQ, r0, scope_->pid != 0 ? scope_->pid : getpid(), otherwise);
  if (followed_) {
    program.call_for_task(BPF_FUNC_map_lookup_elem, followed_.get());
    program.jump_if(BPF_JEQ, r0, 0, otherwise);
  }
  if (cgroup_) {
    program.set_map(r1, cgroup_.get());
    program.set(r2, 0);
    program.call(BPF_FUNC_current_task_under_cgroup);
    program.jump_if(BPF_JNE, r0, 1, otherwise);
  }
  if (!scope_->comm.empty()) emit_comm_test(program, scope_->comm, otherwise);
}

bool TaskFilter::has_living_tasks() const {
  return std::ranges::any_of(entries_of<std::uint64_t, std::uint64_t>(followed_),
                             [](const auto& task) { return task.second != 0; });
}

}  // namespace probeline
