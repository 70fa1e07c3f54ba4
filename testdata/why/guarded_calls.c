// Everyday failures whose last branch is not their reason, or whose error is made in another function than it seems.
#define _GNU_SOURCE
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct sockaddr* loopback(int port) {
  static struct sockaddr_in address;
  address = (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  return (struct sockaddr*)&address;
}

int main(int count, char** words) {
  static char buffer[8192] __attribute__((aligned(4096)));
  const char* name = words[count - 1];
  const int file = open("file", O_CREAT | O_WRONLY | O_TRUNC | O_DIRECT, 0644);
  const struct rlimit low = {64, 64}, high = {64, 128};
  setrlimit(RLIMIT_NOFILE, &low);
  if (!strcmp(name, "direct")) return write(file, buffer + 1, 4096) >= 0;
  if (!strcmp(name, "full")) return (fallocate(file, 0, 0, 8L << 30) == 0) | ftruncate(file, 0);
  if (!strcmp(name, "connect"))
    return connect(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), loopback(9), sizeof(struct sockaddr_in)) == 0;
  if (!strcmp(name, "unlink")) return unlink("file/a/b") == 0;
  if (!strcmp(name, "chdir")) return chdir("") == 0;
  if (!strcmp(name, "getcwd")) return syscall(SYS_getcwd, buffer, 1) >= 0;
  mkdir("/private", 0700);
  if (setuid(1000) != 0) return 1;
  if (!strcmp(name, "private")) return open("/private/file", O_RDONLY) >= 0;
  if (!strcmp(name, "kill")) return kill(1, 0) == 0;
  if (!strcmp(name, "limit")) return syscall(SYS_setrlimit, RLIMIT_NOFILE, &high) == 0;
  if (!strcmp(name, "port"))
    return bind(socket(AF_INET, SOCK_STREAM, 0), loopback(80), sizeof(struct sockaddr_in)) == 0;
  return 1;
}
