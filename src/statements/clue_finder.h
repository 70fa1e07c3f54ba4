// From what the line table files to the clues of one copy of a function.
#pragma once

#include "statements/mapped_function.h"

namespace probeline {

/// Nothing if the code is not of that text at all, as with the wrappers that a macro defines beside a function.
std::optional<Clues> find_clues(MappedFunction& function, std::uint32_t scope, const SourceGraph& source);

}  // namespace probeline
