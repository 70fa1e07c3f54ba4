#pragma once

#include <functional>
#include <span>

#include "resolve/open_image.h"

namespace probeline {

/// Calls `take` once for each address, from any thread, with its number and its position. Each unit is read once, and
/// let go of again unless there are few.
void locate_all(OpenImage& image, std::span<const LinkAddress> addresses,
                const std::function<void(std::size_t, Result<Position>)>& take);

}  // namespace probeline
