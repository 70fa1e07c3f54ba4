// What a branch depends on, in the source's terms.
#pragma once

#include <set>

#include "statements/mapped_function.h"

namespace probeline {

/// For each value that goes into the branch, the variables of `scope` that hold it. A member counts as its variable.
std::vector<std::set<std::string>> tested_variables(const MappedFunction& function, std::uint32_t scope,
                                                    std::uint32_t instruction);

/// Whether it tests a truth value that no variable holds and that was worked out elsewhere, as before a loop.
bool tests_stored_truth(const MappedFunction& function, std::uint32_t scope, std::uint32_t instruction);

/// The instructions whose results go into a branch, as far as they surely ran just before it. The branch is first.
std::vector<std::uint32_t> instructions_feeding(const MappedFunction& function, std::uint32_t instruction);

}  // namespace probeline
