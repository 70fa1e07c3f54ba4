// Makes the log of a system call that ran without a journal, from its arguments, its result and the error sites.
#pragma once

#include "follow/error_site_watch.h"

namespace probeline {

/// Nothing if the evidence contradicts the result, as when a BPF program has replaced that.
std::optional<CallLog> sparse_log_of(Workspace& workspace, Follower& follower, FollowedFunction& root,
                                     const CallOutcome& outcome, ErrorSiteWatch::Evidence evidence);

}  // namespace probeline
