// Follows the time of a call down: through callees with probes by their clock, and on through the kernel by the stacks
// at which the task slept or was sampled.
#pragma once

#include "why/value_chain.h"

namespace probeline {

/// What `plan_decisions` does, and the end of each call.
void plan_time_probes(const Follower& follower, FollowedFunction& function);

Finding follow_time(Workspace& workspace, Follower& follower, const CallLog& log, unsigned depth);

}  // namespace probeline
