// A kernel's crash dump in the place of its log and of its memory. Reading one takes libkdumpfile, and an image with
// BTF.
#pragma once

#include "probeline/explain.h"
#include "probeline/stuck.h"

namespace probeline {

/// Explains the reports in the dump's log. If the kernel has stopped at the last one, that has memory behind it. The
/// target is as for a `LogReader`.
Result<std::vector<Explanation>> explain_dump(Session& session, const Target& target, const std::string& path);

/// This is `find_stuck_tasks` at the time of the dump. Of the scope it takes `pid` and `comm`.
Result<StuckTasks> find_stuck_tasks_in_dump(Session& session, const std::string& path, const TraceScope& scope = {});

}  // namespace probeline
