// A loopback HTTP server that answers each request with the bytes of a file, and then says nothing and never hangs up.
// An empty file makes it silent; half a response makes it stall midway. It prints its port. While there is a file
// `slow`, it takes a quarter of a second for each 100 kB.
// usage: stalling_server RESPONSE_FILE REQUEST_LOG
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int count, char** words) {
  if (count != 3) errx(2, "usage: stalling_server RESPONSE_FILE REQUEST_LOG");
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  signal(SIGPIPE, SIG_IGN);
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr*)&address, size) != 0 || listen(listener, 16) != 0) err(1, "cannot listen");
  getsockname(listener, (struct sockaddr*)&address, &size);
  printf("%d\n", ntohs(address.sin_port));
  fflush(stdout);
  const int log = open(words[2], O_WRONLY | O_CREAT | O_APPEND, 0600);
  for (;;) {
    char request[4096];
    const int client = accept(listener, NULL, NULL);
    const ssize_t length = read(client, request, sizeof request);
    if (length <= 0 || write(log, request, length) != length) continue;
    const int response = open(words[1], O_RDONLY);
    const int is_slow = access("slow", F_OK) == 0;
    while (sendfile(client, response, NULL, is_slow ? 100000 : 1 << 30) > 0) usleep(is_slow ? 250000 : 0);
    close(response);
  }
}
