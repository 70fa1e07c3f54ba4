// Prints what the kernel returns for a keep-alive time that it takes, and for one that is too long.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/socket.h>

static int set_time(int seconds) {
  return setsockopt(socket(AF_INET, SOCK_STREAM, 0), IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
}

int main(void) { printf("%d %d\n", set_time(7), set_time(40000)); }
