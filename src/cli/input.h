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
/// One that has grown to `size` is handed over at once, and then `is_pause` is false.
Result<void> each_batch_of_lines(const std::string& path, std::chrono::milliseconds pause, std::size_t size,
                                 const std::function<Result<void>(std::string_view, bool is_pause)>& take);

inline constexpr std::size_t largest_batch = 16 << 20;

}  // namespace probeline::cli
