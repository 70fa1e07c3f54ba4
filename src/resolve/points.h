#pragma once

#include <string_view>

#include "probeline/calls.h"
#include "resolve/open_image.h"
#include "resolve/site.h"

namespace probeline {

/// "Address to point" of Documentation/architecture.md.
Point point_of(const Position& position, std::string_view event = {});

/// The line that made an instruction a site, where several lines start at it.
Point line_point_of(const ResolvedSite& site);
/// Gives that line with its frames and its text.
Decision decision_of(OpenImage& image, const ResolvedSite& site);

}  // namespace probeline
