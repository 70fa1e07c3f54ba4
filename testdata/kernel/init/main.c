#include "include/kernel.h"

volatile long sink;

void emit(long value) { sink = value; }

void report_bug(long value) { sink = -value; }

// Inlined into code that can be probed, and into both kinds that cannot.
static always_inline void count_boot(long value) {  // @count_boot
  sink = value + 77;
}

__attribute__((section(".init.text"))) void start_kernel(long value) {
  count_boot(value);
  emit(1);
}

__attribute__((section(".kprobes.text"))) void handle_trap(long value) {
  count_boot(value);
  emit(2);
}

void resume(long value) {
  count_boot(value);
  emit(3);
}

void _private_helper(void) { sink = 4; }

// `current` takes its type from this.
struct task_struct {
  int pid;
  char comm[16];
} init_task;
