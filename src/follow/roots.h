// The functions whose calls a request is about.
#pragma once

#include "follow/follower.h"

namespace probeline {

inline constexpr std::size_t ring_for_journals = 16 << 20;

/// Each copy of `FUNC[@FILE]` that can be followed, within the limit on probes. Of those that a glob matches, the ones
/// that cannot are left out.
Result<std::vector<FollowedFunction*>> find_roots(Workspace& workspace, Follower& follower, const Request& request,
                                                  const TraceScope& scope, const WantedCalls& wanted,
                                                  const ProbeOptions& options);

}  // namespace probeline
