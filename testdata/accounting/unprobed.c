// Failures in functions that take no kprobe, and a rival for the debug registers.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// A session's leader cannot change its group. Several tests of setpgid give EPERM, and its arguments do not tell which.
static void fail_in_notrace(void) {
  if (setpgid(0, 0) != -1 || errno != EPERM) exit(1);
}

static void* keep_failing(void* unused) {
  for (;; usleep(100000)) fail_in_notrace();
  return unused;
}

// Sets as many watchpoints as the kernel allows, as a debugger would, and prints how many.
static void take_registers(void) {
  static long watched[4];
  int taken = 0;
  for (; taken < 4; ++taken) {
    struct perf_event_attr attributes = {.type = PERF_TYPE_BREAKPOINT,
                                         .size = sizeof attributes,
                                         .bp_type = HW_BREAKPOINT_W,
                                         .bp_addr = (long)&watched[taken],
                                         .bp_len = sizeof(long)};
    if (syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0) < 0) break;
  }
  printf("%d\n", taken);
  fflush(stdout);
}

int main(int count, char** words) {
  const char* scene = count > 1 ? words[1] : "";
  pthread_t thread;
  setsid();
  if (strcmp(scene, "once") == 0) {
    fail_in_notrace();
  } else if (strcmp(scene, "second_session") == 0) {
    return setsid() == -1 && errno == EPERM ? 0 : 1;
  } else if (strcmp(scene, "thread") == 0) {
    pthread_create(&thread, NULL, keep_failing, NULL);
    pause();
  } else if (strcmp(scene, "free_registers") == 0) {
    take_registers();
  } else if (strcmp(scene, "debugged") == 0) {
    take_registers();
    keep_failing(NULL);
  } else {
    return 2;
  }
  return 0;
}
