// Variables that are declared outside functions.
#pragma once

#include <optional>

#include "dwarf/variables.h"
#include "resolve/fetch.h"
#include "resolve/resolver.h"

namespace probeline {

/// One that a unit defines or declares `extern`.
Fetch fetch_global(Resolver& resolver, const Variable& variable);

/// One that any unit of the image defines or, for a module, of its kernel. An error if several statics have the name.
Result<std::optional<Fetch>> find_global(Resolver& resolver, std::string_view name);

/// The kernel's `current`, which is a macro.
std::optional<Fetch> fetch_current_task(Resolver& resolver);

}  // namespace probeline
