// The program that the debug-information tests build in every way. A comment `@name` marks a line for them.
#pragma once

extern volatile long last_seen;

// Clang 14 starts a statement only where the line number changes, so these lines have lower numbers than any caller's.
static inline __attribute__((always_inline)) void note(long value) {  // @note
  last_seen = value;                                                  // @note_body
}

struct account {
  long id;
  long balance;
};

long deposit(struct account* account, long amount);
void record(long value);
