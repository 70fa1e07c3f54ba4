// Watches all system calls for slow ones. No function gets a probe: the ledger says which calls were slow, and the
// scheduler why.
#pragma once

#include "follow/followed_function.h"
#include "probeline/calls.h"
#include "session/workspace.h"

namespace probeline {

Result<TraceSummary> explain_slow_calls(Workspace& workspace, const TraceScope& scope, const WantedCalls& wanted,
                                        const std::function<void(const Call&)>& on_call);

}  // namespace probeline
