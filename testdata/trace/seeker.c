// Calls the kernel's null_lseek a known number of times, shared between CPUs. Each call has an offset of its own.
// Prints the nanoseconds that a call took.
// usage: seeker CALLS CPUS
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static int seek_on(int cpu, int cpus, long calls) {
  cpu_set_t only;
  CPU_ZERO(&only);
  CPU_SET(cpu, &only);
  const int file = open("/dev/null", O_RDONLY);
  if (file < 0 || sched_setaffinity(0, sizeof only, &only) != 0) return 1;
  for (long call = cpu; call < calls; call += cpus) lseek(file, call, SEEK_SET);
  return 0;
}

int main(int count, char** words) {
  if (count != 3) return 2;
  const long calls = atol(words[1]);
  const int cpus = atoi(words[2]);
  const long long start = now();
  for (int cpu = 0; cpu < cpus; ++cpu) {
    if (fork() == 0) return seek_on(cpu, cpus, calls);
  }
  for (int status = 0; wait(&status) > 0;) {
    if (status != 0) return 1;
  }
  printf("%lld\n", (now() - start) / calls);
  return 0;
}
