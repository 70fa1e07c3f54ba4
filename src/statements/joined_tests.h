// Compilers join consecutive tests that have the same body:
//
//     if (flags & ~O_CLOEXEC) return -EINVAL;
//     if (oldfd == newfd) return -EINVAL;
//
// and then file both branches under one of the lines. The variables that a branch tests show which it is.
#pragma once

#include "statements/mapped_function.h"

namespace probeline {

/// How many operands `&&` and `||` join.
std::size_t operands_of(const Statement& test);

/// Gives each decision in such a run the tests that it may be, and drops the markers that were moved above them.
void tell_joined_tests_apart(MappedFunction& function, std::uint32_t scope, const SourceGraph& source,
                             Evidence& evidence);

}  // namespace probeline
