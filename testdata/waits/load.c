// Prints the nanoseconds of one round of quick system calls, for scripts/bench-trace.
// usage: load pipe|open|read|sendmsg|tcp ROUNDS
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int there[2], back[2], file, datagrams;
static char ball;

static int through_pipes(void) { return write(there[1], &ball, 1) == 1 && read(back[0], &ball, 1) == 1; }
static int open_and_close(void) { return close(open("/etc/passwd", O_RDONLY)) == 0; }
static int read_byte(void) { return read(file, &ball, 1) == 1; }

// The socket sends to itself, and drops what no longer fits.
static int send_byte(void) {
  struct iovec piece = {&ball, 1};
  return sendmsg(datagrams, &(struct msghdr){.msg_iov = &piece, .msg_iovlen = 1}, 0) == 1;
}

// A round is one connection, over which 4 MiB go in 256 pieces.
static int through_tcp(void) {
  static char piece[16384];
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr*)&address, size) != 0 || listen(listener, 1) != 0 ||
      getsockname(listener, (struct sockaddr*)&address, &size) != 0 ||
      connect(client, (struct sockaddr*)&address, size) != 0)
    return 0;
  const int server = accept(listener, NULL, NULL);
  for (int count = 0; count < 256; ++count) {
    if (write(client, piece, sizeof piece) != sizeof piece ||
        recv(server, piece, sizeof piece, MSG_WAITALL) != sizeof piece)
      return 0;
  }
  return close(client) == 0 && close(server) == 0 && close(listener) == 0;
}

static int connect_to_itself(void) {
  struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  datagrams = socket(AF_INET, SOCK_DGRAM, 0);
  return bind(datagrams, (struct sockaddr*)&address, size) == 0 &&
         getsockname(datagrams, (struct sockaddr*)&address, &size) == 0 &&
         connect(datagrams, (struct sockaddr*)&address, size) == 0;
}

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const char* kind = arguments[1];
  int (*one_round)(void) = strcmp(kind, "pipe") == 0   ? through_pipes
                           : strcmp(kind, "open") == 0 ? open_and_close
                           : strcmp(kind, "read") == 0 ? read_byte
                           : strcmp(kind, "tcp") == 0  ? through_tcp
                                                       : send_byte;
  const long rounds = atol(arguments[2]);
  file = fileno(tmpfile());
  if (ftruncate(file, rounds) != 0 || pipe(there) != 0 || pipe(back) != 0) return 1;
  if (one_round == send_byte && !connect_to_itself()) return 1;
  if (one_round == through_pipes && fork() == 0) {
    close(there[1]);
    while (read(there[0], &ball, 1) == 1 && write(back[1], &ball, 1) == 1) continue;
    return 0;
  }
  struct timespec start, end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  for (long round = 0; round < rounds; ++round) {
    if (!one_round()) return 1;
  }
  clock_gettime(CLOCK_MONOTONIC, &end);
  printf("%ld\n", ((end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec) / rounds);
}
