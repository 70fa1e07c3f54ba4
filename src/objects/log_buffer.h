// The kernel's log, from its ring buffer of Linux 5.10 and later.
#pragma once

#include "objects/kernel_state.h"

namespace probeline {

/// It has a line for each record, without times. It is empty if the buffer cannot be found.
std::string read_log_buffer(KernelState& kernel);

}  // namespace probeline
