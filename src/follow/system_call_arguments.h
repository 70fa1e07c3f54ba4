// The arguments of a system call, by the names and types that the kernel declares.
#pragma once

#include "values/reading.h"

namespace probeline {

/// `entry` is the start of the kernel's function for the call. Its one argument points to the task's `pt_regs`.
std::vector<Reading> plan_system_call_arguments(OpenImage& kernel, const Position& entry);

}  // namespace probeline
