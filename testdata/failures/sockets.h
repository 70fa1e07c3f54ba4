// The fixtures of the network's seeds. A socket with an address is in the case's own network.
#pragma once

#include "seed.h"

#include <sys/un.h>

enum { PORT = 5000, LOOPBACK_INDEX = 1 };

struct sockaddr_in* address4(const char* text, int port);
struct sockaddr_in6* address6(const char* text, int port);
struct sockaddr_un* unix_address(const char* path);

#define LOCAL4 address4("127.0.0.1", PORT)
#define LOCAL6 address6("::1", PORT)
enum {
  SIZE4 = sizeof(struct sockaddr_in),
  SIZE6 = sizeof(struct sockaddr_in6),
  UNIX_SIZE = sizeof(struct sockaddr_un)
};

int tcp(void);
int tcp6(void);
int udp(void);
int udp6(void);
int raw(void);
int raw6(void);
int ping(void);
int netlink(void);
int unix_stream(void);
int unix_datagram(void);

// These use the loopback address of the socket's family, or the path "socket". Each returns the socket that it is
// given.
int bound(int fd);
int listening(int fd);
int connected(int fd);
int with_option(int fd, int level, int option, int value);

int connected_tcp(void);
