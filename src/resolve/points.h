#pragma once

#include <string_view>

#include "probeline/point.h"
#include "resolve/position.h"

namespace probeline {

/// "Address to point" of Documentation/resolver.md.
Point point_of(const Position& position, std::string_view event = {});

}  // namespace probeline
