// Clang 14 makes no statement of a line that follows one of the same number.
#include "same_line.h"

void run(int count) {
  // clang-format off
  sink = count; bump();
  // clang-format on
}
