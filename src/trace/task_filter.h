// Which tasks a trace is about, and what the caller calls them.
#pragma once

#include "bpf/attach.h"
#include "probeline/trace.h"
#include "trace/task_ids.h"

namespace probeline {

class TaskFilter {
 public:
  /// `command_pid` is that of the scope's command, which must not have started yet; else 0. `emit_loss` counts a
  /// descendant that there is no room to follow.
  static Result<TaskFilter> create(const TraceScope& scope, int command_pid,
                                   const std::function<void(bpf::Assembler&)>& emit_loss);

  /// Another run of the command has another pid.
  Result<void> expect_command(int pid) const;

  /// Falls through if the task is in the scope, with its ids on the stack.
  void emit(bpf::SiteProgram& program, bpf::Label otherwise) const;

  void emit_ids(bpf::SiteProgram& program) const { ids_.emit(program); }

  /// Whether the command or a descendant has yet to exit, whoever its parent is by now.
  bool has_living_tasks() const;
  const std::vector<bpf::Attachment>& tracepoints() const { return followers_; }

 private:
  TaskFilter(const TraceScope& scope, const TaskIds& ids) : scope_(&scope), ids_(ids) {}
  Result<void> follow(int command_pid, const std::function<void(bpf::Assembler&)>& emit_loss);

  const TraceScope* scope_;
  TaskIds ids_;
  Descriptor followed_, command_pid_, cgroup_;
  std::vector<bpf::Attachment> followers_;
};

}  // namespace probeline
