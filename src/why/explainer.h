// For --why: from one invocation in a log to the decisions that led to something in it. Oopses are in explain/.
#pragma once

#include "follow/call_log.h"
#include "follow/follower.h"
#include "probeline/calls.h"
#include "why/value_flow.h"

namespace probeline {

/// Has the operands of each decision read.
void plan_decisions(const Follower& follower, FollowedFunction& function);

Decision decision_of(OpenImage& image, const ResolvedSite& site);

KeepsResult calls_that_keep_result(OpenImage& image);

/// The function, its arguments, and its path up to the origin. `error` is the name of the value, if it has one.
Call explain_origin(const CallLog& log, const Invocation& invocation, const Origin& origin,
                    std::string_view error = {});

/// The first operand of the branch at a position, sign-extended; nothing if it was not recorded.
std::optional<std::int64_t> tested_number(const CallLog& log, const Invocation& invocation, std::size_t position);

}  // namespace probeline
