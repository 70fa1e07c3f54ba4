// Variables that are declared outside functions.
#pragma once

#include <optional>

#include "model/variable.h"
#include "resolve/open_image.h"
#include "variables/fetch.h"

namespace probeline {

/// One that a unit defines or declares `extern`.
Fetch fetch_global(OpenImage& image, const Variable& variable);

/// One that any unit of the image defines or, for a module, of its kernel. An error if several statics have the name.
Result<std::optional<Fetch>> find_global(OpenImage& image, std::string_view name);

/// The kernel's `current`, which is a macro.
std::optional<Fetch> fetch_current_task(OpenImage& image);

}  // namespace probeline
