// Chooses callees to probe before any call has shown that they matter. investigation.cc says how many probes it may
// spend.
#pragma once

#include "follow/follower.h"

namespace probeline {

/// Below the functions of `from`, those that are likeliest to hold the answer for the probes that they take, up to
/// `probes`. With `value`, the answer is where such a result is made; without, where time is spent.
std::vector<FollowedFunction*> look_ahead(Follower& follower, const std::vector<FollowedFunction*>& from,
                                          const std::optional<WantedReturn>& value, unsigned depth, std::size_t probes);

/// Whether an error's number is in the code of a function or of those a few calls down, or may be behind an indirect
/// call of its own.
bool may_make_error(OpenImage& image, const Symbol& function, std::int64_t error, unsigned levels = 2);

}  // namespace probeline
