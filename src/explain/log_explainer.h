// Explains the reports of a log that comes in parts.
#pragma once

#include "explain/dumped_kernel.h"

namespace probeline {

class LogExplainer {
 public:
  /// A dump's log has to come in one part.
  LogExplainer(LogKernels& kernels, const Target& target, DumpedKernel* dumped = nullptr)
      : kernels_(kernels), target_(target), dumped_(dumped) {}
  Result<std::vector<Explanation>> explain(std::string_view text, bool is_last);

 private:
  Result<Explanation> explain_one(LoggedReport& report, std::span<const LogWord> words, bool is_end_of_dump);
  std::uint64_t first_like(const LoggedReport& report);

  LogKernels& kernels_;
  const Target& target_;
  DumpedKernel* dumped_;
  MappedFunctions functions_;
  std::uint64_t count_ = 0;
  std::unordered_map<std::uint64_t, std::uint64_t> firsts_;  ///< The key is a hash of the kind and the stack.
  std::string foreseen_call_;                                ///< The last report was about it, and did not stop it.
  std::string pending_;  ///< Without its transport: a report that may go on, or what may be the start of one.
  bool has_reported_ = false;
};

}  // namespace probeline
