// Answers for a system call or a netlink request whose outcome is known, with or without the probes' log of it.
#pragma once

#include <deque>

#include "follow/error_site_watch.h"
#include "follow/outcome_matcher.h"
#include "waits/waiting_threads.h"
#include "why/subjects.h"

namespace probeline {

class OutcomeAnswers {
 public:
  /// All of them have to outlive it. The subjects may grow; if `is_of_one_call`, the first is the call that was named.
  OutcomeAnswers(Workspace& workspace, Follower& follower, const std::deque<Subject>& subjects, bool is_of_one_call,
                 bool is_timed, unsigned depth)
      : workspace_(workspace),
        follower_(follower),
        subjects_(subjects),
        is_of_one_call_(is_of_one_call),
        is_timed_(is_timed),
        depth_(depth) {}

  /// Whether its function had probes that were waiting for such a call.
  bool was_watched(const CallOutcome& outcome) const;
  /// Whether a log is to come right after it, from a program that runs at sys_exit after the ledger's.
  bool precedes_its_log(const CallOutcome& outcome) const;
  /// It has no lines.
  Call call_of(const CallOutcome& outcome) const;
  Finding of_ended(const SettledCall& call, const ErrorSiteWatch* sites, const Diversions& diversions);

  /// Call this before `of_pending`: the journals have the arguments of the pending calls.
  void read_open_journals();
  /// `thread` is null if it was not seen waiting.
  PendingCall of_pending(const CallOutcome& outcome, const WaitingThread* thread) const;

 private:
  std::optional<Finding> infer(const CallOutcome& outcome, const ErrorSiteWatch& sites, const Diversions& diversions);
  /// Null if there is none yet.
  const Subject* subject_for(const CallOutcome& outcome) const;
  std::string why_no_log(const CallOutcome& outcome, const Diversions& diversions);

  Workspace& workspace_;
  Follower& follower_;
  const std::deque<Subject>& subjects_;
  bool is_of_one_call_;
  bool is_timed_;
  unsigned depth_;
  std::map<const FollowedFunction*, std::string> reasons_for_misses_;
  std::map<int, std::vector<Value>> arguments_by_thread_;
};

/// The log has to start with the entry of one of them.
const Subject& subject_of(const std::deque<Subject>& subjects, const CallLog& log);

/// Gives an answer that was made from a log what the outcome says better: the result that the program saw, and the time
/// of all the call's parts.
void take_ending(Call& answer, const Call& ending);

}  // namespace probeline
