// Divides a period of a task's time among its causes, and each other task's part among the causes of that task.
#pragma once

#include "waits/wakings.h"

namespace probeline {

/// It points into a `Schedule`.
struct Share {
  Wait::Kind kind = Wait::Kind::unknown;
  std::uint64_t duration_ns = 0;
  std::string remark;
  const Sleep* sleep = nullptr;  ///< The task waited there.
  const Delay* delay = nullptr;
  std::vector<const CpuSample*> samples;  ///< The task ran there.
  const SeenTask* party = nullptr;
  bool holds = false;  ///< The party had what the task waited for, and did not just wake it.
  std::vector<Share> shares;
};

/// The longest comes first, and they add up to the period.
std::vector<Share> shares_of(const Schedule& schedule, const FunctionNames& name_of, int task, Period period);

}  // namespace probeline
