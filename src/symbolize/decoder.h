// Source frames for the stack traces in a kernel's log.
#pragma once

#include "probeline/symbolize.h"
#include "session/workspace.h"
#include "symbolize/log_text.h"

namespace probeline {

DecodedTrace decode_lines(Workspace& workspace, OpenImage& kernel, const Target& target,
                          const std::vector<TraceLine>& lines);

}  // namespace probeline
