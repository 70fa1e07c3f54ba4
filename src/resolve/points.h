#pragma once

#include <string_view>

#include "probeline/point.h"
#include "resolve/site.h"

namespace probeline {

/// "Address to point" of Documentation/resolver.md.
Point point_of(const Position& position, std::string_view event = {});

/// The line that made an instruction a site, where several lines start at it.
Point line_point_of(const ResolvedSite& site);

}  // namespace probeline
