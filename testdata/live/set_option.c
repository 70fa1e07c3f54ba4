// `set_option SECONDS` asks for a receive buffer of 5,000 bytes on a TCP socket, and then sets its TCP_KEEPIDLE.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>

#ifndef DEFAULT_SECONDS
#define DEFAULT_SECONDS 1
#endif

int main(int count, char** words) {
  const int tcp = socket(AF_INET, SOCK_STREAM, 0), size = 5000, seconds = count == 2 ? atoi(words[1]) : DEFAULT_SECONDS;
  setsockopt(tcp, SOL_SOCKET, SO_RCVBUF, &size, sizeof size);
  setsockopt(tcp, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
  return 0;
}
