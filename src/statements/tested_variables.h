// What a branch depends on, in the source's terms.
#pragma once

#include <set>

#include "statements/mapped_function.h"

namespace probeline {

/// For each value that goes into the branch, the variables of `scope` that hold it. A member counts as its variable.
std::vector<std::set<std::string>> tested_variables(const MappedFunction& function, std::uint32_t scope,
                                                    std::uint32_t instruction);

}  // namespace probeline
