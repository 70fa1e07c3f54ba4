#pragma once

#include "probeline/symbolize.h"
#include "resolve/resolver.h"

namespace probeline {

/// The instructions of the function at a position, without samples and installed probes.
Result<Annotation> annotate_function(Resolver& resolver, const Position& entry);

}  // namespace probeline
