#pragma once

#include <span>

#include "probeline/symbolize.h"
#include "session/workspace.h"

namespace probeline {

/// Adds each sample to the instruction that holds it.
Result<void> count_samples(Workspace& workspace, const Target& target, OpenImage& image,
                           std::span<const Sample> samples, Annotation& annotation);

}  // namespace probeline
