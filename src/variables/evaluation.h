// From a C expression to a fetch.
#pragma once

#include <functional>
#include <string>

#include "spec/argument.h"
#include "variables/declarations.h"
#include "variables/fetch.h"

namespace probeline {

using VariableFinder = std::function<Result<Fetch>(const std::string& name)>;

/// Only a mistake in the argument is an error; what is unavailable at this site is a Fetch with missing storage.
Result<Fetch> evaluate_argument(const Argument& argument, const VariableFinder& find, const Declarations& declarations);

}  // namespace probeline
