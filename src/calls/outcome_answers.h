// Says how a system call ended, with or without the probes' log of it.
#pragma once

#include "calls/outcome_matcher.h"
#include "calls/waiting_threads.h"

namespace probeline {

/// All that the outcome says by itself. `function` is the kernel's for the call.
Call call_of(const CallOutcome& outcome, std::string function, bool is_timed);

/// Gives an answer that was made from a log what `call_of` knows better: the result that the program saw, and the time
/// of all the call's parts.
void take_ending(Call& answer, const Call& ending);

/// Says why the probes have no log of a call.
class MissingLogs {
 public:
  /// `entry` is the function that they would have seen the call in; null if there is none.
  std::string explain(const CallOutcome& outcome, const FollowedFunction* entry, const Diversions& diversions);

 private:
  std::map<const FollowedFunction*, std::string> by_function_;
};

/// The arguments of a system call from its thread's registers. A text is only its address.
std::vector<Value> arguments_of(const WaitingThread& thread, const FollowedFunction& entry);

}  // namespace probeline
