// What hangs right now, and who it waits for.
#pragma once

#include "probeline/calls.h"

namespace probeline {

struct StuckTask {
  Task task;
  std::string system_call;  ///< It is empty outside one.
  std::vector<Value> arguments;
  std::optional<std::uint64_t> waited_ns;  ///< It has not run for at least this long.
  std::vector<Frame> frames;               ///< They start at the line that waits.
  std::string access;                      ///< What it waits on, as a C expression.
  std::string reason;                      ///< What that is and who has it, in sentences.
  std::vector<Party> parties;              ///< The owners, each with the line where it waits and with its own.
  bool deadlock = false;                   ///< The chain of owners leads back to this task.
  std::size_t wait_number = 0;             ///< Tasks that wait at one line for one thing have the same.
};

struct StuckTasks {
  std::vector<StuckTask> tasks;  ///< The longest wait comes first.
  std::uint64_t other_sleepers = 0;
};

/// Gives the tasks that wait uninterruptibly or for a lock; with a `pid`, all sleeping threads of that process. Of the
/// scope it also takes `comm`, `cgroup` and what is about recording. It needs root and BTF, and stops no task.
Result<StuckTasks> find_stuck_tasks(Session& session, const TraceScope& scope = {});

}  // namespace probeline
