// From a failure to its cause: the other party, the rule or the limit. Only what is proved is named.
#pragma once

#include "causes/limits.h"
#include "causes/stored_errors.h"

namespace probeline {

/// The structures whose addresses `Grounds` has to have for an error.
std::vector<std::string_view> tags_for(int error);

class CauseFinder {
 public:
  /// The kernel has to outlive it. `parameters` are those of the one system call that is watched, if there is one.
  CauseFinder(KernelState& kernel, const std::vector<Reading>& parameters);

  void watch_stored_errors(const Tracer& tracer) { stored_errors_.attach(kernel_, tracer); }
  void explain(Call& call, const Grounds& grounds, Capture::Values task, std::uint64_t end_ns);
  /// A seccomp filter has denied it.
  void explain_denied(Call& call, Capture::Values task);

  /// These are the state of the task, for the probes to take as a call ends.
  Capture at_system_call, at_return;

 private:
  Cause find_held(const Failed& failed);
  Cause find_refusal(const Failed& failed);

  KernelState& kernel_;
  StoredErrors stored_errors_;
  LimitFinder limits_;
  struct Search {
    std::uint64_t start_ns = 0;
    std::vector<std::uint64_t> question;
    Cause cause;
  };
  Search last_search_;
};

}  // namespace probeline
