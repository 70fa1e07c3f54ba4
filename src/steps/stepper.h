// From the log of a call to the lines that it ran.
#pragma once

#include "follow/follower.h"
#include "probeline/calls.h"

namespace probeline {

/// Has each statement's start and each call's end watched, with the variables there.
void plan_steps(FollowedFunction& function, unsigned depth);

/// The direct callees of `roots` down to `depth`, nearest first, as far as `probes` allow. It says which are left out.
std::vector<FollowedFunction*> callees_to_step(Follower& follower, const std::vector<FollowedFunction*>& roots,
                                               unsigned depth, std::size_t probes);

SteppedCall steps_of(Follower& follower, const CallLog& log, unsigned depth);

}  // namespace probeline
