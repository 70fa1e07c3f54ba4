// Failures and slow calls as programs meet them. `everyday NAME [TIMES]` runs one, a second apart.
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int keep_idle(void) {
  const int seconds = 40000;
  return setsockopt(socket(AF_INET, SOCK_STREAM, 0), IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
}

static int bind_to_stranger(void) {
  const struct sockaddr_in address = {AF_INET, htons(80), {inet_addr("192.0.2.1")}};
  return bind(socket(AF_INET, SOCK_STREAM, 0), (const struct sockaddr*)&address, sizeof address);
}

static int open_in_private_folder(void) {
  mkdir("/private", 0700);
  return setuid(65534) || open("/private/file", O_RDONLY);
}

// The fifth byte is late.
static int read_pipe(void) {
  int ends[2];
  char byte = 0;
  if (pipe(ends) != 0 || write(ends[1], "abcd", 4) != 4) return 1;
  if (fork() == 0) _exit(usleep(500000) || write(ends[1], "efgh", 4) != 4);
  for (int count = 0; count < 8; ++count) {
    if (read(ends[0], &byte, 1) != 1) return 1;
  }
  return 0;
}

static int sync_large_file(void) {
  static char block[8 << 20];
  const int file = open("large", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  return write(file, block, sizeof block) < 0 || fsync(file);
}

int main(int count, char** words) {
  for (int left = count > 2 ? atoi(words[2]) : 1; count > 1 && left-- > 0; sleep(left > 0)) {
    if (!strcmp(words[1], "keepidle")) keep_idle();
    if (!strcmp(words[1], "bind")) bind_to_stranger();
    if (!strcmp(words[1], "open")) open_in_private_folder();
    if (!strcmp(words[1], "flags")) open("new", O_CREAT | O_DIRECTORY, 0600);
    if (!strcmp(words[1], "pipe")) read_pipe();
    if (!strcmp(words[1], "fsync")) sync_large_file();
  }
}
