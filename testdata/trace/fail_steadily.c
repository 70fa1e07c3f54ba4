// Asks for an impossible TCP_KEEPIDLE again and again. `fail_steadily TIMES` stops after so many calls.
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/socket.h>

int main(int count, char** words) {
  const int tcp = socket(AF_INET, SOCK_STREAM, 0), seconds = 40000;
  const long times = count == 2 ? atol(words[1]) : -1;
  for (long done = 0; done != times; ++done) setsockopt(tcp, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
  return 0;
}
