#pragma once

#include "probeline/symbolize.h"
#include "resolve/open_image.h"

namespace probeline {

/// The instructions of the function at a position, without samples and installed probes.
Result<Annotation> annotate_function(OpenImage& image, const Position& entry);

}  // namespace probeline
