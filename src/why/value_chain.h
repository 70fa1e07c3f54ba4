// Follows a value down through the invocations of a log.
#pragma once

#include "causes/failure.h"
#include "follow/follower.h"
#include "probeline/calls.h"

namespace probeline {

/// A call with its chain, and what would have let that go on.
struct Finding {
  Call call;
  std::vector<FollowedFunction*> wanted;               ///< They have no probes, and may take none themselves.
  std::optional<Breakpoints> wanted_breakpoints = {};  ///< At most four instructions.
  Grounds grounds = {};
  std::vector<FollowedFunction*> inferred = {};  ///< These are the functions of the chain whose path was not seen.
};

/// Why the call returned what it did.
Finding follow_result(Follower& follower, const CallLog& log, unsigned depth);
/// Why the call at a position of the root was given an error as an argument.
Finding follow_argument(Follower& follower, const CallLog& log, std::size_t position, unsigned argument,
                        const Value& error, unsigned depth);
/// Why the root came to a line, which is at a position.
Finding follow_arrival(Follower& follower, const CallLog& log, std::size_t position, const ResolvedSite& line,
                       unsigned depth);

/// Why the root came to the call at a position, which several of its lines may share.
Finding follow_shared_call(Follower& follower, const CallLog& log, std::size_t position, unsigned depth);
/// Where the root got an error that it returned, stored or passed on. It gives nothing if the error was not seen there.
std::optional<Finding> follow_error_within(Follower& follower, const CallLog& log, const Value& error, unsigned depth);

/// Makes an answer the chain of a failure that is no call of a function.
void put_above(Call& answer, Call heading);

}  // namespace probeline
