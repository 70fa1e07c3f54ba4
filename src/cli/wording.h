// The library's errors and notices, in the terms of the command line.
#pragma once

#include <string>
#include <vector>

#include "probeline/result.h"

namespace probeline::cli {

/// The cause, and each piece of advice on an indented line.
std::string with_advice(const std::string& cause, const std::vector<Advice>& advice);

/// It includes all advice, and the errors that came with this one.
std::string full_text(const Error& error);

}  // namespace probeline::cli
