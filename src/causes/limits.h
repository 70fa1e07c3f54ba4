// Which limit a call ran into: the rlimit, cgroup file or sysctl whose memory its deciding conditions tested.
#pragma once

#include "causes/failure.h"
#include "objects/sysctls.h"

namespace probeline {

class LimitFinder {
 public:
  Cause find(const Failed& failed);

 private:
  Cause in_sysctls(const Failed& failed, const TestedMemory& tested);

  std::optional<std::vector<Sysctl>> global_sysctls_;
};

}  // namespace probeline
