// The kernel's tracepoints as places. Each has a function `__traceiter_NAME`, whose parameters give the arguments their
// names and types, in DWARF and BTF alike.
#pragma once

#include <vector>

#include "probeline/trace.h"
#include "session/live_sites.h"

namespace probeline {

/// The entry of that function, in the kernel or the module that has it.
Result<ImageSites> find_tracepoint(Workspace& workspace, const Target& target, const Spec& spec,
                                   const TraceScope& scope);
/// Drops the frames between the tracepoint and our own program.
void drop_frames_of_tracing(std::vector<StackFrame>& stack);

}  // namespace probeline
