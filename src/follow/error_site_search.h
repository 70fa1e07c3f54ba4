// Finds the code below a system call that only a failing call runs. A probe there costs the other calls nothing.
#pragma once

#include "follow/follower.h"
#include "objects/kernel_state.h"

namespace probeline {

struct ErrorSite {
  const Symbol* function;
  Position position;  ///< It has no unit, since reading those would take longer than all the rest.
};

/// The nearest and likeliest come first. `kernel` may be null; else it tells where static calls go.
std::vector<ErrorSite> search_error_sites(Follower& follower, KernelState* kernel, FollowedFunction& root,
                                          const WantedReturn& wanted, unsigned depth, std::size_t most_sites);

}  // namespace probeline
