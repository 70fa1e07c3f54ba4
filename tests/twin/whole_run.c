// Prints the twin kernel's counts for all that a command does, in the form of `failures run --twin`. The counters are
// global, so it is enough to mark the call that waits for the command.
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TWIN_MARK = 0x7477696e, MICROSECONDS_UNTIL_WAITING = 200000 };

int main(int count, char** words) {
  int status = 1;
  if (count < 2) return 2;
  pid_t child = fork();
  if (child == 0) {
    usleep(MICROSECONDS_UNTIL_WAITING);
    if (freopen("/dev/null", "w", stdout)) execvp(words[1], words + 1);
    _exit(127);
  }
  prctl(TWIN_MARK, 0, 0, 0, 0);
  waitpid(child, &status, 0);
  if (status != 0) return 1;
  puts("whole\t0");
  fflush(stdout);
  execlp("cat", "cat", "/proc/twin", NULL);
  return 1;
}
