#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "base/result.h"

namespace probeline::cli {

/// `-` is standard input.
Result<std::string> read_input(const std::string& path);

/// Hands over whole lines: all that came before a pause of this length, so that a file is one batch and a pipe is
/// answered as it is written to.
Result<void> each_batch_of_lines(const std::string& path, std::chrono::milliseconds pause,
                                 const std::function<Result<void>(std::string_view)>& take);

}  // namespace probeline::cli
