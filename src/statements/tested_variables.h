// What a branch depends on, in the source's terms.
#pragma once

#include <set>

#include "statements/mapped_function.h"

namespace probeline {

struct TestedVariables {
  /// For each value that goes into the branch, the variables that hold it. A member counts as its variable.
  std::vector<std::set<std::string>> operands;
  bool may_join_tests = false;  ///< It combines values as `a | b` does, so each may be the operand of another test.
};

TestedVariables tested_variables(const MappedFunction& function, std::uint32_t scope, std::uint32_t instruction);

}  // namespace probeline
