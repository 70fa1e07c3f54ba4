// The wait for a command that outlasts its trace.
#pragma once

#include "cli/console.h"

namespace probeline::cli {

/// Gives the child's status as a shell would. If a signal ends the wait, it gives 128 plus that, and the child runs on.
int wait_for_command(Console& console, std::string_view name, int pid);

}  // namespace probeline::cli
