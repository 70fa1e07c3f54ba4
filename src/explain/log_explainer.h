// Explains the reports of a log that comes in parts.
#pragma once

#include "explain/culprit.h"

namespace probeline {

class LogExplainer {
 public:
  LogExplainer(LogKernels& kernels, const Target& target) : kernels_(kernels), target_(target) {}
  Result<std::vector<Explanation>> explain(std::string_view text, bool is_last);

 private:
  Result<Explanation> explain_one(LoggedReport& report, std::span<const LogWord> words);

  LogKernels& kernels_;
  const Target& target_;
  std::string pending_;  ///< Without its transport: a report that may go on, or what may be the start of one.
  bool has_reported_ = false;
};

}  // namespace probeline
