// Whether the instructions of a statement do all that its text says, and nothing else.
#pragma once

#include "statements/mapped_function.h"

namespace probeline {

/// They are in the order of the source, which an inlined copy does not keep.
std::vector<const Variable*> parameters_of(const Locals& locals);

/// The lines that have instructions in one copy of a function, and whose statements these bear out. The graph has the
/// line numbers of the compiled function.
std::vector<std::uint32_t> witnessed_lines(MappedFunction& code, std::uint32_t scope, const SourceGraph& source);

}  // namespace probeline
