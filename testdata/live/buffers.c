// `buffers CASE` makes calls whose buffers are followed by, or filled with, bytes that no call is given: SECRET.
#define _GNU_SOURCE
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))

static volatile char sink;

TRACED void consume(const char* buf, size_t count) {
  for (; count > 0; buf += 2, count -= 2) {
    sink = *buf;  // in_the_middle
    getpid();
  }
}

TRACED ssize_t produce(char* buf, size_t size) {
  if (size < 3) return -1;
  memcpy(buf, "one", 3);
  return 3;
}

TRACED void look_up(const char* name, int len, const char* path) { sink = name[len] + *path; }

TRACED ssize_t fill_array(void) {
  char target[] = "SECRETSECRET";
  const ssize_t got = produce(target, sizeof target);
  sink = target[0];  // is_filled
  return got;
}

int main(int count, char** words) {
  const char* which = count == 2 ? words[1] : "";
  char given[] = "ab\0dSECRET", room[] = "SECRETSECRET", name[] = "firstSECRET", path[] = "/no/such/path";
  const int readable = open("/dev/null", O_RDONLY), writable = open("/dev/null", O_WRONLY);
  const int tcp = socket(AF_INET, SOCK_STREAM, 0);
  int ends[2];
  if (!strcmp(which, "write")) return write(readable, name, 4) + write(writable, given, 4) != 3;
  if (!strcmp(which, "long")) {
    char many[400];
    memset(many, 'x', sizeof many);
    return write(readable, many, 300) + write(readable, name, 0) + write(readable, name, -1) != -3;
  }
  if (!strcmp(which, "read"))
    return pipe(ends) || write(ends[1], "h\0i", 3) + read(writable, room, 12) + read(ends[0], room, 12) != 5;
  if (!strcmp(which, "options")) {
    const int seconds = 77;
    socklen_t size = 12;
    setsockopt(tcp, IPPROTO_TCP, TCP_CONGESTION, "noneSECRET", 4);
    setsockopt(tcp, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
    return getsockopt(tcp, IPPROTO_TCP, TCP_KEEPIDLE, room, &size);
  }
  if (!strcmp(which, "paths")) return truncate(path, 2) + mount(name, path, NULL, 0, NULL) != -2;
  consume(given, 4);
  produce(room, 2);
  fill_array();
  look_up(name, 5, path);
  return 0;
}
