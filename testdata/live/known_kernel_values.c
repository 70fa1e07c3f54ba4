// Does things whose values in the kernel are known: `known_kernel_values connect|connect6|mkdir|read|drop`.
#include <arpa/inet.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void connect_to_port_7001(int type) {
  const struct sockaddr_in address = {AF_INET, htons(7001), {htonl(INADDR_LOOPBACK)}};
  const int client = socket(AF_INET, type, 0);
  connect(client, (const struct sockaddr*)&address, sizeof address);
  if (type == SOCK_DGRAM) write(client, "hello", 5);
}

static void connect_by_ipv6(void) {
  const struct sockaddr_in6 address = {AF_INET6, htons(7001), 0, IN6ADDR_LOOPBACK_INIT};
  connect(socket(AF_INET6, SOCK_STREAM, 0), (const struct sockaddr*)&address, sizeof address);
}

int main(int count, char** words) {
  char bytes[37];
  if (strcmp(words[1], "connect") == 0) connect_to_port_7001(SOCK_STREAM);
  if (strcmp(words[1], "connect6") == 0) connect_by_ipv6();
  if (strcmp(words[1], "drop") == 0) connect_to_port_7001(SOCK_DGRAM);
  if (strcmp(words[1], "mkdir") == 0) mkdir("made", 0750);
  if (strcmp(words[1], "read") == 0) read(open("/dev/zero", O_RDONLY), bytes, sizeof bytes);
  return 0;
}
