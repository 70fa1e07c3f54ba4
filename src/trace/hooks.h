// From a position in an image to a probe, and an empty program for it.
#pragma once

#include "bpf/attach.h"
#include "bpf/site_program.h"
#include "session/workspace.h"

namespace probeline {

Result<bpf::Hook> hook_at(const OpenImage& image, const Position& position, bool is_return = false);

bpf::Placer placer_of(Workspace& workspace);
bpf::SiteProgram program_at(Workspace& workspace, const OpenImage& image, LinkAddress address);

}  // namespace probeline
