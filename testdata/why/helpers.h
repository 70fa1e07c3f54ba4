// Helpers that calls.c inlines from another file.
#pragma once

#include <errno.h>

static volatile int taken;

static inline int take_length(int length) {
  if (length < 0)  // negative
    return -EINVAL;
  taken = length;
  if (length > 100)  // too long
    return -E2BIG;
  return taken = 0;
}

static inline int is_reserved(int length) {
  if (length != 7) return 0;
  return taken = 1;
}
