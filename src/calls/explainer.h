// From one invocation in a log to the decisions that made its value.
#pragma once

#include "calls/call_log.h"
#include "calls/value_flow.h"
#include "probeline/calls.h"
#include "statements/decision_lines.h"

namespace probeline {

/// Has the operands of each decision read.
void plan_decisions(FollowedFunction& function);

/// All but its `path_number`.
Call explain_invocation(const CallLog& log, const Invocation& invocation, std::uint64_t returned);

}  // namespace probeline
