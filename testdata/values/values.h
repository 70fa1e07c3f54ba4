// Known values in every kind of location. The same freestanding sources make a program and a kernel module.
//
// A comment `// at line: EXPRESSION == VALUE; ...` says what holds whenever that line is about to run, and
// `// at entry: ...` what holds on entry to the function defined on the next line. EXPRESSION is a probe argument.
// VALUE is an integer or a quoted string. `expectations.awk` turns these comments into a table.
#pragma once

#define NOINLINE __attribute__((noinline))
#define INLINE inline __attribute__((always_inline))

// An instruction to probe, which uses no variable.
#define HERE() __asm__ volatile("nop" ::: "memory")

// These are in opaque.c, so that the optimizer cannot see through them.
long opaque(long value);
void escape(const void* pointer);
// Overwrites every register that a call may, so that a stale location gives a wrong value and not a lucky one.
void clobber(void);

void run_locations(void);
void run_scopes(void);
void run_types(const char* user_text);

// `user_text` is "from user", in user memory.
static inline void run_all(const char* user_text) {
  run_locations();
  run_scopes();
  run_types(user_text);
}
