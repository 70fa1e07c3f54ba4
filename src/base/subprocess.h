#pragma once

#include <functional>

#include "base/file.h"

namespace probeline {

/// Runs a program of $PATH in a folder, with no shell and no input, and gives what it printed. If it fails, that is in
/// the error. `goes_on` is asked ten times a second, and ends the program by saying no.
Result<std::string> output_of(const std::vector<std::string>& command, const std::string& folder,
                              const std::function<bool()>& goes_on);

}  // namespace probeline
