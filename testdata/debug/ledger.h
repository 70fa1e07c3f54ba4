// The program that the debug-information tests build in every way. A comment `@name` marks a line for them.
#pragma once

struct account {
  long id;
  long balance;
};

extern volatile long last_seen;

long deposit(struct account* account, long amount);
void record(long value);

static inline __attribute__((always_inline)) void note(long value) {  // @note
  last_seen = value;                                                  // @note_body
}
