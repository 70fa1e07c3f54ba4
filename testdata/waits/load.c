// Prints the nanoseconds of one round of quick system calls, for scripts/bench-trace.
// usage: load pipe|open ROUNDS
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const int uses_pipes = strcmp(arguments[1], "pipe") == 0;
  const long rounds = atol(arguments[2]);
  int there[2], back[2];
  char ball = 0;
  if (pipe(there) != 0 || pipe(back) != 0) return 1;
  if (fork() == 0) {
    close(there[1]);
    while (read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1) continue;
    return 0;
  }
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (long round = 0; round < rounds; ++round) {
    if (uses_pipes ? write(there[1], &ball, 1) != 1 || read(back[0], &ball, 1) != 1
                   : close(open("/etc/passwd", O_RDONLY)) != 0)
      return 1;
  }
  clock_gettime(CLOCK_MONOTONIC, &end);
  printf("%ld\n", ((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec) / rounds);
}
