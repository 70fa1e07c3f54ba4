// Tests find a line by the `@name` in its comment, so lines may move.
#pragma once

#define noinline __attribute__((noinline))
#define always_inline inline __attribute__((always_inline))

void emit(long value);
void report_bug(long value) __attribute__((cold));

static always_inline void inner(long value) {  // @inner
  emit(value ^ 5);                             // @inner_body
}

static always_inline void outer(long value) {  // @outer
  emit(value + 1);
  inner(value);  // @outer_call
  emit(value + 2);
}

// Its instances have no instruction.
static always_inline long same(long value) {  // @same
  return value;
}
