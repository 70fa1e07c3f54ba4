// The line of a program at which the kernel says that it has failed.
#pragma once

#include "kernel_log/logged_report.h"
#include "session/workspace.h"

namespace probeline {

/// The file is the target if that has its name, and else looked for on this machine.
void explain_program_fault(Workspace& workspace, const Target& target, LoggedReport& report, Explanation& explanation);

}  // namespace probeline
