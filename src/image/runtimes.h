// What a program's run-time system does to its stacks.
#pragma once

#include "image/image.h"

namespace probeline {

/// Whether it has exceptions, goroutines or other stacks that it switches between. A return probe swaps a return
/// address on the stack, which kills such a program.
bool handles_own_stacks(const Image& image);

/// Whether a function runs on a goroutine, whose stack moves as it grows.
bool is_go_function(const Image& image, const Symbol& function);

}  // namespace probeline
