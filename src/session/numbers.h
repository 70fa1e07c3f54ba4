// From a number that was typed to an image and a link address.
#pragma once

#include "session/workspace.h"

namespace probeline {

/// Whether a number is a run-time address for this target: in a process, or in a kernel whose kallsyms is available.
bool takes_runtime_addresses(Workspace& workspace, const Target& target);

Result<ImageAddress> place_number(Workspace& workspace, const Target& target, std::uint64_t number);

}  // namespace probeline
