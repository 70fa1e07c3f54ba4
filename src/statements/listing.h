// A function or file, with the lines that can be probed.
#pragma once

#include "probeline/inspect.h"
#include "resolve/open_image.h"
#include "spec/spec.h"

namespace probeline {

/// One for each function or file of the range that has code in it.
Result<std::vector<Listing>> list_lines_in(OpenImage& image, const LineRange& range, const ProbeOptions& options);

}  // namespace probeline
