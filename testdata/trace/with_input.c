// Runs a command on a terminal or with a socket as its input, and gives its status.
// usage: with_input terminal | socket COMMAND...
// What this program reads is typed on the terminal, and what appears there is printed.
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int copy(int from, int to) {
  char bytes[4096];
  const ssize_t size = read(from, bytes, sizeof bytes);
  return size > 0 && write(to, bytes, size) == size;
}

int main(int count, char** words) {
  if (count < 3) return 2;
  if (strcmp(words[1], "socket") == 0) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 || write(ends[1], "sent\n", 5) != 5) return 2;
    dup2(ends[0], STDIN_FILENO);
    execvp(words[2], words + 2);
    return 127;
  }

  int terminal = -1;
  const int pid = forkpty(&terminal, NULL, NULL, NULL);
  if (pid < 0) return 2;
  if (pid == 0) {
    // A shell ignores this in its background jobs.
    signal(SIGINT, SIG_DFL);
    execvp(words[2], words + 2);
    return 127;
  }
  struct pollfd sources[2] = {{STDIN_FILENO, POLLIN}, {terminal, POLLIN}};
  while (poll(sources, 2, -1) > 0) {
    if (sources[0].revents != 0 && !copy(STDIN_FILENO, terminal)) sources[0].fd = -1;
    if (sources[1].revents != 0 && !copy(terminal, STDOUT_FILENO)) break;
  }
  int status = 0;
  waitpid(pid, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
