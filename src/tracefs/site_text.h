// How a site is written in a tracefs line.
#pragma once

#include <string>

#include "session/anchors.h"
#include "session/workspace.h"

namespace probeline {

/// Whichever fits the image: `_text+N`, `SYMBOL+N`, `MODULE:SYMBOL+N` or `PATH:0xOFFSET`.
Result<std::string> location_of(const OpenImage& image, const Position& position, Anchor anchor);

/// The operand with which the probe at a position reads memory of an image: `@_text+N`, `@SYMBOL+N` or `@+OFFSET`.
Result<std::string> static_memory_of(Workspace& workspace, const Image& image, LinkAddress address,
                                     const Position& position, Anchor anchor);

}  // namespace probeline
