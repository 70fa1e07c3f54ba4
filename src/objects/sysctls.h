// Which sysctl a kernel variable is, by the kernel's own tables. So no list of ours has to keep up with them.
#pragma once

#include "objects/kernel_state.h"

namespace probeline {

struct Sysctl {
  std::string name;  ///< Such as `fs.file-max`.
  std::uint64_t start = 0, size = 0;
};

/// Those of a `ctl_table_set` that an administrator can write.
std::vector<Sysctl> list_sysctls(const KernelObject& set);

}  // namespace probeline
