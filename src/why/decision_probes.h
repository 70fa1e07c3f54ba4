// What the probes of a --why read, besides the registers.
#pragma once

#include "follow/follower.h"

namespace probeline {

/// Has the operands of each decision read.
void plan_decisions(const Follower& follower, FollowedFunction& function);

/// The same, and the arguments of the calls whose result no probe can follow.
void plan_value_probes(Follower& follower, FollowedFunction& function);

}  // namespace probeline
