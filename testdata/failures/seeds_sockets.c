// Seeds that make sockets, connect them, and send and receive.
#include "sockets.h"

#include <linux/netlink.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

static int shut_down(int fd) {
  must(shutdown(fd, SHUT_RDWR));
  return fd;
}

static int blocking(int fd) {
  must(fcntl(fd, F_SETFL, 0));
  return fd;
}

static int filled(int fd) {
  while (send(fd, buffer, PAGE, MSG_DONTWAIT) > 0) continue;
  return fd;
}

static int without_peer(int type) {
  int peer, fd = unix_pair(type, &peer);
  close(peer);
  return fd;
}

static int with_data(int type) {
  int peer, fd = unix_pair(type, &peer);
  must(write(peer, buffer, 64));
  return fd;
}

SEED(socket, socket, "e1 f8 l L") {
  if (spoiled("unknown family")) CALL(AF_DECnet, SOCK_STREAM, 0);
  if (spoiled("raw as user")) become_user(), CALL(AF_INET, SOCK_RAW, IPPROTO_ICMP);
  if (spoiled("ping")) CALL(AF_INET, SOCK_DGRAM, IPPROTO_ICMP);
  CALL(AF_INET, SOCK_STREAM, 0);
}
SEED(socket6, socket, "- e6 l") {
  if (spoiled("raw as user")) become_user(), CALL(AF_INET6, SOCK_RAW, IPPROTO_UDP);
  CALL(AF_INET6, SOCK_STREAM, 0);
}
SEED(unix_socket, socket, "- e1 l") { CALL(AF_UNIX, SOCK_STREAM, 0); }
SEED(netlink_socket, socket, "- e2 l") { CALL(AF_NETLINK, SOCK_RAW, spoiled("unused protocol") ? 30 : 0); }
SEED(socketpair, socketpair, "e3 f - p L") { CALL(AF_UNIX, SOCK_STREAM, 0, buffer); }

SEED(bind, bind, "c h4 l") {
  int fd = tcp();
  if (spoiled("bound already")) bound(fd);
  if (spoiled("in use")) listening(tcp());
  if (spoiled("low port as user")) become_user(), CALL(fd, address4("127.0.0.1", 80), SIZE4);
  CALL(fd, LOCAL4, SIZE4);
}
SEED(bind_udp, bind, "-") {
  if (spoiled("in use")) bound(udp());
  CALL(udp(), LOCAL4, SIZE4);
}
SEED(bind6, bind, "- w3 l") {
  int fd = tcp6();
  if (spoiled("bound already")) bound(fd);
  if (spoiled("in use")) listening(tcp6());
  if (spoiled("low port as user")) become_user(), CALL(fd, address6("::1", 80), SIZE6);
  if (spoiled("multicast")) CALL(fd, address6("ff02::1", PORT), SIZE6);
  if (spoiled("no scope")) CALL(fd, address6("fe80::1", PORT), SIZE6);
  if (spoiled("mapped and foreign")) CALL(fd, address6("::ffff:10.0.0.1", PORT), SIZE6);
  if (spoiled("mapped")) CALL(with_option(fd, SOL_IPV6, IPV6_V6ONLY, 1), address6("::ffff:127.0.0.1", PORT), SIZE6);
  if (spoiled("missing scope")) {
    struct sockaddr_in6* address = address6("fe80::1", PORT);
    address->sin6_scope_id = 99;
    CALL(fd, address, SIZE6);
  }
  CALL(fd, LOCAL6, SIZE6);
}
SEED(bind_raw, bind, "- w2 l") { CALL(spoiled("connected") ? connected(raw()) : raw(), LOCAL4, SIZE4); }
SEED(bind_raw6, bind, "- w3 l") {
  if (spoiled("mapped")) CALL(raw6(), address6("::ffff:127.0.0.1", 0), SIZE6);
  if (spoiled("no scope")) CALL(raw6(), address6("fe80::1", 0), SIZE6);
  CALL(spoiled("connected") ? connected(raw6()) : raw6(), LOCAL6, SIZE6);
}
SEED(bind_ping, bind, "- w2 l") { CALL(spoiled("bound already") ? bound(ping()) : ping(), LOCAL4, SIZE4); }
SEED(bind_unix, bind, "- h1 n") {
  int fd = unix_stream();
  if (spoiled("bound already")) bound(fd);
  CALL(fd, unix_address(spoiled("exists") ? "file" : spoiled("missing folder") ? "missing/new" : "new"), UNIX_SIZE);
}
SEED(bind_abstract, bind, "-") {
  int fd = unix_stream();
  if (spoiled("bound already")) bound(fd);
  if (spoiled("in use")) must(bind(unix_stream(), unix_address(""), 8));
  CALL(fd, unix_address(""), 8);
}
SEED(bind_netlink, bind, "- w1 l") {
  struct sockaddr_nl address = {AF_NETLINK, .nl_pid = 77};
  int fd = netlink();
  if (spoiled("in use")) must(bind(netlink(), (void*)&address, sizeof address));
  if (spoiled("bound already")) must(bind(fd, (void*)INTS(AF_NETLINK, 78, 0), sizeof address));
  CALL(fd, &address, sizeof address);
}

SEED(listen, listen, "c") {
  if (spoiled("datagram")) CALL(udp(), 1);
  if (spoiled("in use")) {
    int first = bound(with_option(tcp(), SOL_SOCKET, SO_REUSEADDR, 1));
    int second = bound(with_option(tcp(), SOL_SOCKET, SO_REUSEADDR, 1));
    must(listen(first, 1));
    CALL(second, 1);
  }
  CALL(spoiled("connected") ? connected_tcp() : tcp(), 1);
}
SEED(listen_unix, listen, "-") {
  if (spoiled("connected")) CALL(bound(unix_pair(SOCK_STREAM, NULL)), 1);
  CALL(spoiled("unbound") ? unix_stream() : bound(unix_stream()), 1);
}
SEED(accept, accept4, "c p w1 f L") {
  int fd = spoiled("not listening") ? tcp() : spoiled("datagram") ? udp() : listening(tcp());
  if (!spoiled("not listening") && !spoiled("datagram") && !spoiled("nobody waits")) connected(tcp());
  CALL(fd, buffer, INT(SIZE4), 0);
}
SEED(accept_unix, accept, "-") {
  if (spoiled("not listening")) CALL(unix_stream());
  int fd = listening(unix_stream());
  if (!spoiled("nobody waits")) connected(unix_stream());
  CALL(fd);
}

SEED(connect, connect, "c h4 l") {
  int fd = tcp();
  if (!spoiled("refused")) listening(tcp());
  if (spoiled("connected")) connected(fd);
  if (spoiled("listening")) must(listen(fd, 1));
  if (spoiled("multicast")) CALL(fd, address4("127.255.255.255", PORT), SIZE4);
  // An address that a mutation has changed must not keep the call waiting.
  must(setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, LONGS(1, 0), 2 * sizeof(long)));
  CALL(spoiled("not waiting") ? fd : blocking(fd), LOCAL4, SIZE4);
}
SEED(connect6, connect, "- h1 n") {
  int fd = blocking(tcp6());
  listening(tcp6());
  if (spoiled("short")) CALL(fd, LOCAL6, 8);
  if (spoiled("multicast")) CALL(fd, address6("ff02::1", PORT), SIZE6);
  if (spoiled("no scope")) CALL(fd, address6("fe80::1", PORT), SIZE6);
  if (spoiled("no route")) CALL(fd, address6("2001:db8::1", PORT), SIZE6);
  if (spoiled("mapped")) CALL(with_option(fd, SOL_IPV6, IPV6_V6ONLY, 1), address6("::ffff:127.0.0.1", PORT), SIZE6);
  CALL(fd, LOCAL6, SIZE6);
}
SEED(connect_udp, connect, "- w2 l") {
  if (spoiled("short")) CALL(udp(), LOCAL4, 8);
  CALL(udp(), spoiled("broadcast") ? address4("127.255.255.255", PORT) : LOCAL4, SIZE4);
}
SEED(connect_udp6, connect, "- h1") {
  int fd = with_option(udp6(), SOL_IPV6, IPV6_V6ONLY, 1);
  if (spoiled("short")) CALL(fd, LOCAL6, 8);
  if (spoiled("other family")) CALL(fd, LOCAL4, SIZE4);
  if (spoiled("no scope")) CALL(fd, address6("fe80::1", PORT), SIZE6);
  CALL(fd, spoiled("mapped") ? address6("::ffff:127.0.0.1", PORT) : LOCAL6, SIZE6);
}
SEED(connect_unix, connect, "- h2 l") {
  int fd = unix_stream();
  if (spoiled("other type")) {
    bound(unix_datagram());
  } else if (spoiled("not listening")) {
    bound(unix_stream());
  } else if (spoiled("closed")) {
    close(bound(unix_stream()));
  } else {
    must(listen(bound(unix_stream()), spoiled("queue full") ? 0 : 4));
  }
  if (spoiled("queue full")) connected(unix_stream());
  if (spoiled("connected")) connected(fd);
  CALL(fd, unix_address(spoiled("not a socket") ? "file" : "socket"), UNIX_SIZE);
}
SEED(connect_unix_datagram, connect, "- - l") {
  bound(spoiled("taken") ? unix_pair(SOCK_DGRAM, NULL) : unix_datagram());
  CALL(unix_datagram(), unix_address("socket"), UNIX_SIZE);
}
SEED(connect_netlink, connect, "- h1 l") {
  if (spoiled("short")) CALL(netlink(), INTS(AF_NETLINK, 0, 0), 4);
  CALL(netlink(), INTS(AF_NETLINK, 77, 0), 12);
}
SEED(shutdown, shutdown, "c e1") {
  CALL(spoiled("unconnected") ? tcp() : spoiled("netlink") ? netlink() : connected_tcp(), SHUT_RD);
}
SEED(shutdown_unix, shutdown, "- e1") { CALL(unix_stream(), SHUT_RD); }
SEED(getsockname, getsockname, "c p w1") { CALL(unix_stream(), buffer, INT(64)); }
SEED(getpeername, getpeername, "c") {
  if (spoiled("unconnected")) CALL(udp(), buffer, INT(64));
  if (spoiled("unconnected6")) CALL(udp6(), buffer, INT(64));
  CALL(spoiled("unconnected unix") ? unix_stream() : unix_pair(SOCK_STREAM, NULL), buffer, INT(64));
}

SEED(send_udp, sendto, "c p l f1 w2 l") {
  int fd = udp();
  if (spoiled("no address")) CALL(fd, buffer, 8, 0, NULL, 0);
  if (spoiled("broadcast")) CALL(fd, buffer, 8, 0, address4("127.255.255.255", PORT), SIZE4);
  if (spoiled("port zero")) CALL(fd, buffer, 8, 0, address4("127.0.0.1", 0), SIZE4);
  if (spoiled("longer than a packet")) CALL(fd, buffer, 65530, 0, LOCAL4, SIZE4);
  if (spoiled("too many segments")) CALL(with_option(fd, SOL_UDP, UDP_SEGMENT, 1), buffer, PAGE, 0, LOCAL4, SIZE4);
  if (spoiled("segments without checksum"))
    with_option(with_option(fd, SOL_UDP, UDP_SEGMENT, 4), SOL_SOCKET, SO_NO_CHECK, 1);
  if (spoiled("shut down")) shut_down(connected(fd));
  if (spoiled("refused before")) must(write(connected(fd), buffer, 8));
  CALL(fd, buffer, 8, 0, LOCAL4, SIZE4);
}
SEED(send_udp6, sendto, "- p l - w3 l") {
  int fd = with_option(udp6(), SOL_IPV6, IPV6_V6ONLY, 1);
  if (spoiled("no address")) CALL(fd, buffer, 8, 0, NULL, 0);
  if (spoiled("short")) CALL(fd, buffer, 8, 0, LOCAL6, 8);
  if (spoiled("port zero")) CALL(fd, buffer, 8, 0, address6("::1", 0), SIZE6);
  if (spoiled("mapped")) CALL(fd, buffer, 8, 0, address6("::ffff:127.0.0.1", PORT), SIZE6);
  if (spoiled("too many segments")) CALL(with_option(fd, SOL_UDP, UDP_SEGMENT, 1), buffer, PAGE, 0, LOCAL6, SIZE6);
  CALL(fd, buffer, 8, 0, LOCAL6, SIZE6);
}
SEED(send_raw, sendto, "- - l f1 h1 l") { CALL(raw(), buffer, 8, 0, spoiled("no address") ? NULL : LOCAL4, SIZE4); }
SEED(send_raw_header, sendto, "- h1 l") {
  buffer[0] = 0x45;
  CALL(with_option(raw(), SOL_IP, IP_HDRINCL, 1), buffer, 28, 0, LOCAL4, SIZE4);
}
SEED(send_raw6, sendto, "- - - f1 h2 l") {
  int fd = spoiled("checksum past the end") ? with_option(raw6(), SOL_IPV6, IPV6_CHECKSUM, 64) : raw6();
  CALL(fd, buffer, 8, 0, spoiled("no address") ? NULL : address6("::1", 0), SIZE6);
}
SEED(send_ping, sendto, "- h1 l f1 h1 l") { CALL(ping(), LONG(8), 8, 0, spoiled("no address") ? NULL : LOCAL4, SIZE4); }
SEED(send_tcp, sendto, "- p") {
  int fd = spoiled("unconnected") ? tcp() : connected_tcp();
  if (spoiled("shut down")) shut_down(fd);
  if (spoiled("repairing")) with_option(fd, SOL_TCP, TCP_REPAIR, 1);
  if (spoiled("fast open")) CALL(fd, buffer, 8, MSG_FASTOPEN, INTS(AF_UNSPEC, 0, 0, 0), SIZE4);
  CALL(fd, buffer, 8, 0);
}
SEED(send_unix, sendto, "- p") {
  int fd = spoiled("unconnected") ? unix_stream()
           : spoiled("no peer")   ? without_peer(SOCK_STREAM)
                                  : unix_pair(SOCK_STREAM, NULL);
  if (spoiled("full")) filled(fd);
  if (spoiled("with address")) CALL(fd, buffer, 8, 0, unix_address("socket"), UNIX_SIZE);
  if (spoiled("empty and urgent")) CALL(fd, buffer, 0, MSG_OOB);
  CALL(fd, buffer, 8, 0);
}
SEED(send_unix_datagram, sendto, "- p n f1") {
  int peer, fd = unix_pair(SOCK_DGRAM, &peer);
  if (spoiled("unconnected")) fd = unix_datagram();
  if (spoiled("unconnected packets")) fd = socket_of(AF_UNIX, SOCK_SEQPACKET);
  if (spoiled("no peer")) close(peer);
  if (spoiled("peer shut down")) shut_down(peer);
  if (spoiled("queue full")) bound(unix_datagram()), fd = filled(connected(unix_datagram()));
  if (spoiled("taken")) bound(peer), CALL(unix_datagram(), buffer, 8, 0, unix_address("socket"), UNIX_SIZE);
  CALL(fd, buffer, 8, 0);
}
SEED(send_netlink, sendto, "- p n f1 w2 l") { CALL(netlink(), buffer, 16, 0, INTS(AF_NETLINK, 0, 0), 12); }

static struct msghdr* message(void* address, int size) {
  static struct iovec data = {buffer, 8};
  struct msghdr* header = calloc(1, sizeof *header);
  *header = (struct msghdr){address, size, &data, 1};
  return header;
}

static struct msghdr* with_control(struct msghdr* header, int level, int type, const void* data, int size) {
  struct cmsghdr* control = calloc(1, CMSG_SPACE(size));
  *control = (struct cmsghdr){CMSG_LEN(size), level, type};
  memcpy(CMSG_DATA(control), data, size);
  header->msg_control = control;
  header->msg_controllen = CMSG_SPACE(size);
  return header;
}

SEED(sendmsg, sendmsg, "c q6 f32") { CALL(udp(), with_control(message(LOCAL4, SIZE4), SOL_IP, IP_TTL, INT(9), 4), 0); }
SEED(sendmmsg, sendmmsg, "c p") {
  struct mmsghdr entry = {*message(NULL, 0)};
  CALL(unix_pair(SOCK_DGRAM, NULL), &entry, 1, spoiled("compatibility flag") ? INT_MIN : 0);
}

// This is a seed that sends one control message, with spoilers for its size and its first word.
#define CONTROL(name, socket, address, address_size, level, type, size, ...)                                         \
  SEED(control_##name, sendmsg, "-") {                                                                               \
    int data[16] = {__VA_ARGS__};                                                                                    \
    if (spoiled("negative")) data[0] = -2;                                                                           \
    if (spoiled("large")) data[0] = 0x7f0a0a0a;                                                                      \
    int length = spoiled("short") ? size - 1 : size;                                                                 \
    CALL(socket, with_control(message(address, address_size), level, spoiled("unknown") ? 999 : type, data, length), \
         0);                                                                                                         \
  }
#define CONTROL4(name, ...) CONTROL(name, udp(), LOCAL4, SIZE4, __VA_ARGS__)
#define CONTROL6(name, ...) CONTROL(name, udp6(), LOCAL6, SIZE6, __VA_ARGS__)

CONTROL(rights, unix_pair(SOCK_DGRAM, NULL), NULL, 0, SOL_SOCKET, SCM_RIGHTS, 4, 1)
CONTROL(credentials, unix_pair(SOCK_DGRAM, NULL), NULL, 0, SOL_SOCKET, SCM_CREDENTIALS, 12, getpid(), 0, 0)
CONTROL4(mark, SOL_SOCKET, SO_MARK, 4, 1)
CONTROL4(timestamps, SOL_SOCKET, SO_TIMESTAMPING, 4, 0)
CONTROL4(ttl, SOL_IP, IP_TTL, 4, 9)
CONTROL4(tos, SOL_IP, IP_TOS, 4, 0)
CONTROL4(device, SOL_IP, IP_PKTINFO, 12, 0)
CONTROL4(options, SOL_IP, IP_RETOPTS, 4, 0x01010101)
CONTROL4(segment, SOL_UDP, UDP_SEGMENT, 2, 0)
CONTROL6(hops, SOL_IPV6, IPV6_HOPLIMIT, 4, 9)
CONTROL6(class, SOL_IPV6, IPV6_TCLASS, 4, 0)
CONTROL6(whole, SOL_IPV6, IPV6_DONTFRAG, 4, 0)
CONTROL6(source, SOL_IPV6, IPV6_PKTINFO, 20, 0)
CONTROL6(hop_options, SOL_IPV6, IPV6_HOPOPTS, 8, 0)
CONTROL6(destination_options, SOL_IPV6, IPV6_DSTOPTS, 8, 0)

SEED(send_descriptors, sendmsg, "-") {
  int count = spoiled("too many") ? 300 : 1;
  if (spoiled("ring")) *(int*)buffer = must(syscall(SYS_io_uring_setup, 1, buffer + PAGE));
  struct msghdr* header = with_control(message(NULL, 0), SOL_SOCKET, SCM_RIGHTS, buffer, 4 * count);
  if (spoiled("long header")) CMSG_FIRSTHDR(header)->cmsg_len = 99;
  CALL(unix_pair(SOCK_DGRAM, NULL), header, 0);
}

SEED(receive_udp, recvfrom, "c p - - p w1") {
  int fd = bound(udp());
  if (!spoiled("empty")) must(write(connected(udp()), buffer, 8));
  CALL(fd, buffer, 8, spoiled("no errors") ? MSG_ERRQUEUE : 0, buffer, INT(SIZE4));
}
SEED(receive_udp6, recvfrom, "-") {
  int fd = bound(udp6());
  must(write(connected(udp6()), buffer, 8));
  CALL(fd, buffer, 8, spoiled("no errors") ? MSG_ERRQUEUE : 0);
}
SEED(receive_tcp, recvfrom, "- p - f1") {
  int server = listening(tcp()), fd = connected(tcp()), peer = must(accept(server, NULL, NULL));
  if (spoiled("reset")) must(setsockopt(peer, SOL_SOCKET, SO_LINGER, INTS(1, 0), 8)), close(peer);
  if (!spoiled("empty") && !spoiled("reset")) must(write(peer, buffer, 8));
  if (spoiled("repairing")) with_option(fd, SOL_TCP, TCP_REPAIR, 1);
  CALL(spoiled("listening") ? server : spoiled("unconnected") ? tcp() : fd, buffer, 8, 0);
}
SEED(receive_raw, recvfrom, "- - - f1") {
  int fd = connected(raw());
  must(write(fd, buffer, 8));
  CALL(fd, buffer, 8, 0);
}
SEED(receive_unix, recvfrom, "- p - f1") {
  if (spoiled("unconnected packets")) CALL(socket_of(AF_UNIX, SOCK_SEQPACKET), buffer, 8, 0);
  if (spoiled("empty")) CALL(unix_pair(SOCK_STREAM, NULL), buffer, 8, 0);
  CALL(spoiled("unconnected") ? unix_stream() : with_data(SOCK_STREAM), buffer, 8, 0);
}
SEED(receive_netlink, recvfrom, "- - - f1") {
  int fd = netlink();
  if (!spoiled("empty")) must(write(fd, &(struct nlmsghdr){16, NLMSG_NOOP, NLM_F_ACK}, 16));
  CALL(fd, buffer, 64, 0);
}
SEED(recvmsg, recvmsg, "c q4 f1") {
  CALL(with_data(SOCK_DGRAM), message(NULL, 0), spoiled("compatibility flag") ? INT_MIN : 0);
}
SEED(recvmmsg, recvmmsg, "c p - - q2") {
  struct mmsghdr entry = {*message(NULL, 0)};
  CALL(with_data(SOCK_DGRAM), &entry, 1, spoiled("compatibility flag") ? INT_MIN : 0, LONGS(0, 0));
}
SEED(queued_bytes, ioctl, "- e1 p") {
  if (spoiled("listening")) CALL(listening(tcp()), SIOCINQ, buffer);
  if (spoiled("listening output")) CALL(listening(tcp()), SIOCOUTQ, buffer);
  if (spoiled("listening unsent")) CALL(listening(tcp()), SIOCOUTQNSD, buffer);
  if (spoiled("listening unix")) CALL(listening(unix_stream()), SIOCINQ, buffer);
  if (spoiled("no timestamp")) CALL(udp(), SIOCGSTAMP_OLD, buffer);
  CALL(tcp(), SIOCINQ, buffer);
}
SEED(socket_owner, ioctl, "- - w1") { CALL(unix_stream(), FIOSETOWN, INT(0)); }
SEED(socket_network, ioctl, "L") { CALL(unix_stream(), SIOCGSKNS); }
SEED(socket_file, ioctl, "L") { CALL(spoiled("unbound") ? unix_stream() : bound(unix_stream()), SIOCPROTOPRIVATE); }
