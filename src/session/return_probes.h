// A return probe in tracefs swaps the return address on the stack of every process that runs the file.
#pragma once

#include "session/workspace.h"

namespace probeline {

/// Fails if a return probe at the function's entry is known to be able to kill a process; with `force`, only warns.
/// `is_live` says that the probe is for this machine, whose processes then count too.
Result<void> check_return_probe(Workspace& workspace, OpenImage& image, LinkAddress entry, bool is_live, bool force);

}  // namespace probeline
