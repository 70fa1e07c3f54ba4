// What the subject of a "why" means: the functions to watch, and the question to ask of each call.
#pragma once

#include "why/value_chain.h"

namespace probeline {

struct Subject {
  enum class Question { result, time, arrival, netlink_error, event };  ///< `EventAnswers` has the last.

  FollowedFunction* function;
  Question question;
  WantedCalls wanted;
  std::string system_call;
  std::optional<WantedReturn> wanted_error;          ///< Of a netlink reply.
  std::multimap<std::uint32_t, ResolvedSite> lines;  ///< By instruction.
  bool is_compat = false;                            ///< The function is that of the system call for 32-bit programs.
};

/// By its name for strace, or `netlink`. The first is the call itself.
Result<std::vector<Subject>> about_system_call(OpenImage& kernel, Follower& follower, const std::string& name,
                                               const WantedCalls& wanted, bool is_compat = false);

/// `subject` is a function, a line or, if `may_be_system_call`, the name of one.
Result<std::vector<Subject>> find_subjects(Workspace& workspace, Follower& follower, const Request& subject,
                                           bool may_be_system_call, const TraceScope& scope, const WantedCalls& wanted,
                                           const ProbeOptions& options);

/// One for each thing in the call that the subject asks about.
std::vector<Finding> answer(Workspace& workspace, Follower& follower, const Subject& subject, const CallLog& log,
                            unsigned depth);

/// The planner for either kind of question.
void plan_why(Follower& follower, FollowedFunction& function, bool is_about_time);

/// Gives calls their `path_number`.
class PathNumbers {
 public:
  void assign(Call& call);

 private:
  std::map<std::string, std::size_t> numbers_;
};

}  // namespace probeline
