// A report's `Code:` line.
#pragma once

#include <string>
#include <vector>

#include "explain/crash_frame.h"

namespace probeline {

/// Whether it can be that of a frame's instruction, with what the kernel patches at boot and the loader relocates.
bool matches_code(const LoggedReport& report, const CrashFrame& frame);

/// For want of an image: its instructions, and what the registers say of the one that failed.
void explain_code(const LoggedReport& report, Explanation& explanation);

}  // namespace probeline
