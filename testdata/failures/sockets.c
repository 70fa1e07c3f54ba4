// The fixtures of the network's seeds.
#include "sockets.h"

#include <arpa/inet.h>

struct sockaddr_in* address4(const char* text, int port) {
  struct sockaddr_in* address = calloc(1, PAGE);
  *address = (struct sockaddr_in){AF_INET, htons(port)};
  must(inet_pton(AF_INET, text, &address->sin_addr) - 1);
  return address;
}

struct sockaddr_in6* address6(const char* text, int port) {
  struct sockaddr_in6* address = calloc(1, PAGE);
  *address = (struct sockaddr_in6){AF_INET6, htons(port)};
  must(inet_pton(AF_INET6, text, &address->sin6_addr) - 1);
  return address;
}

struct sockaddr_un* unix_address(const char* path) {
  struct sockaddr_un* address = calloc(1, PAGE);
  address->sun_family = AF_UNIX;
  strcpy(address->sun_path, path);
  return address;
}

static int network_socket(int family, int type, int protocol) {
  own_network();
  return must(socket(family, type | SOCK_NONBLOCK, protocol));
}

int tcp(void) { return network_socket(AF_INET, SOCK_STREAM, 0); }
int tcp6(void) { return network_socket(AF_INET6, SOCK_STREAM, 0); }
int udp(void) { return network_socket(AF_INET, SOCK_DGRAM, 0); }
int udp6(void) { return network_socket(AF_INET6, SOCK_DGRAM, 0); }
int raw(void) { return network_socket(AF_INET, SOCK_RAW, IPPROTO_ICMP); }
int raw6(void) { return network_socket(AF_INET6, SOCK_RAW, IPPROTO_UDP); }
int netlink(void) { return network_socket(AF_NETLINK, SOCK_RAW, 0); }
int unix_stream(void) { return socket_of(AF_UNIX, SOCK_STREAM); }
int unix_datagram(void) { return socket_of(AF_UNIX, SOCK_DGRAM); }

int ping(void) {
  own_network();
  write_text("/proc/sys/net/ipv4/ping_group_range", "0 0");
  return network_socket(AF_INET, SOCK_DGRAM, IPPROTO_ICMP);
}

static long use_local_address(long call, int fd) {
  int family;
  must(getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &(socklen_t){sizeof family}));
  if (family == AF_UNIX) return syscall(call, fd, unix_address("socket"), UNIX_SIZE);
  return family == AF_INET ? syscall(call, fd, LOCAL4, SIZE4) : syscall(call, fd, LOCAL6, SIZE6);
}

int bound(int fd) {
  must(use_local_address(SYS_bind, fd));
  return fd;
}

int listening(int fd) {
  must(listen(bound(fd), 0));
  return fd;
}

int connected(int fd) {
  must(fcntl(fd, F_SETFL, 0));
  must(use_local_address(SYS_connect, fd));
  must(fcntl(fd, F_SETFL, O_NONBLOCK));
  return fd;
}

int with_option(int fd, int level, int option, int value) {
  must(setsockopt(fd, level, option, &value, sizeof value));
  return fd;
}

int connected_tcp(void) {
  listening(tcp());
  return connected(tcp());
}
