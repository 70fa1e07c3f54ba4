// What a C expression reads, as far as its syntax tells without types.
#pragma once

#include <string>

#include "c/tokens.h"

namespace probeline {

/// What it reads, as arguments: `*p->max`, `a[2]` and `n` of `*p->max < a[2] + f(n)`. Each is given once.
std::vector<std::string> objects_in(Tokens tokens);

}  // namespace probeline
