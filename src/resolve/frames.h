#pragma once

#include <vector>

#include "probeline/point.h"
#include "resolve/position.h"

namespace probeline {

/// The line that the instruction at a position is part of, in its innermost scope.
SourceLine line_at(const Position& position, std::uint32_t scope);

/// "Address to frames" of Documentation/architecture.md.
std::vector<Frame> frames_of(const Position& position);
/// This reuses the strings that `frames` has already.
void assign_frames(const Position& position, std::vector<Frame>& frames);

/// `scope` at `source`, then each caller at its call line.
std::vector<Frame> frames_from(const Position& position, std::uint32_t scope, SourceLine source);

}  // namespace probeline
