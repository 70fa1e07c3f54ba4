// How a function without probes came by its result, as far as the paths that it can have taken agree.
#pragma once

#include "probeline/calls.h"
#include "why/function_run.h"

namespace probeline {

struct Inference {
  /// If the value surely came from one call, argument or load: a path with that. Then there is no `call`.
  std::optional<FunctionRun> only_run;
  Call call;
  /// What would tell more the next time: probes on these, and breakpoints at those.
  std::vector<FollowedFunction*> suspects;
  std::vector<std::uint32_t> breakpoints;
  /// If one branch decided on all the paths: one of them, and whether it is the only one.
  std::optional<FunctionRun> sample;
  Origin origin;
  bool is_only_path = false;
};

/// It is the root's own function if `caller` is null.
Inference infer_result(Follower& follower, const CallLog& log, FollowedFunction& function, std::uint64_t value,
                       const FunctionRun* caller, std::size_t called_at);

/// A guess must not put probes into the allocator, say, which every task would pay for.
bool is_worth_a_guess(FollowedFunction& function, std::uint64_t value);

}  // namespace probeline
