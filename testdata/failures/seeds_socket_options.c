// Seeds that set and get the options of sockets, at each level.
#include "sockets.h"

#include <linux/filter.h>
#include <linux/net_tstamp.h>
#include <linux/netlink.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>

// These are newer than some headers, or in one that clashes with the C library's.
enum { ICMP_FILTER = 1, LOCAL_PORT_RANGE = 51, PEER_PIDFD = 77, TIMESTAMP_STREAM_ID = 1 << 16 };

// Most options need no address, and so spare the time that a network of their own takes.
static int stream(void) { return socket_of(AF_INET, SOCK_STREAM); }
static int stream6(void) { return socket_of(AF_INET6, SOCK_STREAM); }
static int datagram(void) { return socket_of(AF_INET, SOCK_DGRAM); }
static int datagram6(void) { return socket_of(AF_INET6, SOCK_DGRAM); }

// This is a seed that sets an option which is an int.
#define OPTION(socket, level, option, value) \
  SEED(set_##option, setsockopt, "- - - I") { CALL(socket(), level, option, INT(value), spoiled("short") ? 0 : 4); }

// The same has a spoiler that uses a socket of another kind, or in another state.
#define OPTION_NOT_FOR(other, socket, level, option, value)                                                \
  SEED(set_##option, setsockopt, "- - - I") {                                                              \
    CALL(spoiled("other socket") ? other : socket(), level, option, INT(value), spoiled("short") ? 0 : 4); \
  }

SEED(setsockopt, setsockopt, "c e1 e1 p l") { CALL(stream(), SOL_SOCKET, SO_KEEPALIVE, INT(1), 4); }
SEED(set_read_only, setsockopt, "-") {
  CALL(stream(), SOL_SOCKET, spoiled("type") ? SO_TYPE : SO_KEEPALIVE, INT(1), 4);
}
OPTION(stream, SOL_SOCKET, SO_DEBUG, 1)
OPTION(stream, SOL_SOCKET, SO_PRIORITY, 7)
OPTION(stream, SOL_SOCKET, SO_SNDBUFFORCE, PAGE)
OPTION(stream, SOL_SOCKET, SO_RCVBUFFORCE, PAGE)
OPTION(stream, SOL_SOCKET, SO_MARK, 1)
OPTION(stream, SOL_SOCKET, SO_BUSY_POLL, 1)
OPTION(stream, SOL_SOCKET, SO_PREFER_BUSY_POLL, 1)
OPTION(stream, SOL_SOCKET, SO_BUSY_POLL_BUDGET, 1)
OPTION(stream, SOL_SOCKET, SO_BUF_LOCK, 1)
OPTION(stream, SOL_SOCKET, SO_TXREHASH, 1)
OPTION(stream, SOL_SOCKET, SO_BINDTOIFINDEX, 1)
OPTION_NOT_FOR(unix_stream(), stream, SOL_SOCKET, SO_REUSEPORT, 1)
OPTION_NOT_FOR(unix_stream(), stream, SOL_SOCKET, SO_ZEROCOPY, 1)
OPTION_NOT_FOR(netlink(), unix_stream, SOL_SOCKET, SO_PEEK_OFF, 1)
OPTION_NOT_FOR(stream(), datagram, SOL_SOCKET, SO_TIMESTAMPING, SOF_TIMESTAMPING_OPT_ID)
SEED(set_timestamp_flags, setsockopt, "-") {
  int flags = SOF_TIMESTAMPING_SOFTWARE;
  if (spoiled("statistics alone")) flags = SOF_TIMESTAMPING_OPT_STATS;
  if (spoiled("no device for the clock")) flags = SOF_TIMESTAMPING_BIND_PHC;
  if (spoiled("stream id alone")) flags = TIMESTAMP_STREAM_ID;
  CALL(datagram(), SOL_SOCKET, SO_TIMESTAMPING, &flags, 4);
}
SEED(set_linger, setsockopt, "-") { CALL(stream(), SOL_SOCKET, SO_LINGER, INTS(1, 1), spoiled("short") ? 4 : 8); }
SEED(set_timeout, setsockopt, "- - - q2") {
  CALL(stream(), SOL_SOCKET, SO_RCVTIMEO, LONGS(1, 1), spoiled("short") ? 4 : 16);
}
SEED(set_new_timeout, setsockopt, "- - - p") {
  CALL(stream(), SOL_SOCKET, SO_SNDTIMEO_NEW, LONGS(1, 1), spoiled("short") ? 4 : 16);
}
SEED(set_send_time, setsockopt, "- - - w2") {
  CALL(datagram(), SOL_SOCKET, SO_TXTIME, INTS(CLOCK_TAI, 0), spoiled("short") ? 4 : 8);
}
SEED(bind_to_device, setsockopt, "- - - s") {
  int fd = stream();
  if (spoiled("again as user")) with_option(fd, SOL_SOCKET, SO_BINDTOIFINDEX, 1), become_user();
  CALL(fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", 3);
}

static struct sock_filter accept_all = BPF_STMT(BPF_RET | BPF_K, -1);

static int filtered(void) {
  int fd = datagram();
  must(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, LONGS(1, (long)&accept_all), 16));
  return fd;
}

SEED(attach_filter, setsockopt, "- - - q2") {
  struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_IMM, 0), accept_all};
  int fd = spoiled("locked") ? with_option(filtered(), SOL_SOCKET, SO_LOCK_FILTER, 1) : datagram();
  if (spoiled("unknown instruction")) code[0].code = 0xff;
  if (spoiled("division by zero")) code[0].code = BPF_ALU | BPF_DIV | BPF_K;
  if (spoiled("long shift")) code[0] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_LSH | BPF_K, 40);
  if (spoiled("far store")) code[0] = (struct sock_filter)BPF_STMT(BPF_ST, 99);
  if (spoiled("unset load")) code[0].code = BPF_LD | BPF_MEM;
  if (spoiled("far jump")) code[0] = (struct sock_filter)BPF_STMT(BPF_JMP | BPF_JA, 9);
  if (spoiled("far branch")) code[0] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, 0, 9, 0);
  if (spoiled("unknown extension")) code[0] = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, -4);
  if (spoiled("no return")) code[1] = code[0];
  CALL(fd, SOL_SOCKET, SO_ATTACH_FILTER, LONGS(2, (long)code), spoiled("short") ? 8 : 16);
}
SEED(detach_filter, setsockopt, "-") {
  int fd = spoiled("none") ? datagram() : filtered();
  if (spoiled("locked") || spoiled("unlocking")) with_option(fd, SOL_SOCKET, SO_LOCK_FILTER, 1);
  if (spoiled("no group")) CALL(fd, SOL_SOCKET, SO_DETACH_REUSEPORT_BPF, INT(0), 4);
  if (spoiled("file as program")) CALL(fd, SOL_SOCKET, SO_ATTACH_BPF, INT(1), 4);
  CALL(fd, SOL_SOCKET, spoiled("unlocking") ? SO_LOCK_FILTER : SO_DETACH_FILTER, INT(0), 4);
}
SEED(attach_group_filter, setsockopt, "-") {
  int fd = with_option(datagram(), SOL_SOCKET, SO_REUSEPORT, !spoiled("no group"));
  CALL(fd, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, LONGS(1, (long)&accept_all), 16);
}

SEED(set_ip, setsockopt, "- - e1 p") { CALL(datagram(), SOL_IP, IP_TOS, INT(0), 4); }
OPTION(datagram, SOL_IP, IP_TTL, 9)
OPTION(datagram, SOL_IP, IP_MINTTL, 9)
OPTION(datagram, SOL_IP, IP_MTU_DISCOVER, 1)
OPTION(datagram, SOL_IP, IP_RECVERR_RFC4884, 1)
OPTION(datagram, SOL_IP, IP_FREEBIND, 1)
OPTION(datagram, SOL_IP, IP_TRANSPARENT, 1)
OPTION(datagram, SOL_IP, IP_MULTICAST_ALL, 1)
OPTION(datagram, SOL_IP, IP_MULTICAST_LOOP, 1)
OPTION(datagram, SOL_IP, IP_UNICAST_IF, 0)
OPTION_NOT_FOR(stream(), datagram, SOL_IP, IP_MULTICAST_TTL, 1)
OPTION_NOT_FOR(stream(), datagram, SOL_IP, IP_MULTICAST_IF, 0)
OPTION_NOT_FOR(stream(), datagram, SOL_IP, IP_RECVFRAGSIZE, 1)
OPTION_NOT_FOR(datagram(), raw, SOL_IP, IP_HDRINCL, 1)
OPTION_NOT_FOR(datagram(), raw, SOL_IP, IP_NODEFRAG, 1)
OPTION_NOT_FOR(datagram(), raw, SOL_IP, IP_ROUTER_ALERT, 1)
SEED(set_ip_options, setsockopt, "- - - h2 l") { CALL(datagram(), SOL_IP, IP_OPTIONS, INTS(0x040707, 0), 8); }
SEED(set_port_range, setsockopt, "- - - h2 l") {
  CALL(datagram(), SOL_IP, LOCAL_PORT_RANGE, INT(6000 << 16 | 5000), 4);
}

static int member(void) {
  int fd = udp();
  must(setsockopt(fd, SOL_IP, IP_ADD_MEMBERSHIP, INTS(htonl(0xe0000009), 0, LOOPBACK_INDEX), 12));
  return fd;
}

SEED(join_group, setsockopt, "- - - w3 l") {
  int fd = spoiled("member already") ? member() : spoiled("stream") ? tcp() : udp();
  if (spoiled("too many")) write_text("/proc/sys/net/ipv4/igmp_max_memberships", "0");
  CALL(fd, SOL_IP, IP_ADD_MEMBERSHIP, INTS(htonl(0xe0000009), 0, LOOPBACK_INDEX), 12);
}
SEED(leave_group, setsockopt, "- - - w1") {
  CALL(member(), SOL_IP, IP_DROP_MEMBERSHIP, INTS(htonl(0xe0000009), 0, LOOPBACK_INDEX), 12);
}
SEED(block_source, setsockopt, "- - - w2 l") {
  int option = spoiled("not blocked") ? IP_UNBLOCK_SOURCE : IP_BLOCK_SOURCE;
  CALL(member(), SOL_IP, option, INTS(htonl(0xe0000009), htonl(INADDR_LOOPBACK), 9), 12);
}
SEED(filter_sources, setsockopt, "- - - w4 l") {
  CALL(member(), SOL_IP, IP_MSFILTER, INTS(htonl(0xe0000009), htonl(INADDR_LOOPBACK), MCAST_EXCLUDE, 1, 9), 20);
}

SEED(set_tcp, setsockopt, "- - e1 p") { CALL(stream(), SOL_TCP, TCP_NODELAY, INT(1), 4); }
OPTION(stream, SOL_TCP, TCP_MAXSEG, 500)
OPTION(stream, SOL_TCP, TCP_KEEPIDLE, 9)
OPTION(stream, SOL_TCP, TCP_KEEPINTVL, 9)
OPTION(stream, SOL_TCP, TCP_KEEPCNT, 9)
OPTION(stream, SOL_TCP, TCP_SYNCNT, 9)
OPTION(stream, SOL_TCP, TCP_USER_TIMEOUT, 9)
OPTION(stream, SOL_TCP, TCP_THIN_LINEAR_TIMEOUTS, 1)
OPTION(stream, SOL_TCP, TCP_THIN_DUPACK, 1)
OPTION(stream, SOL_TCP, TCP_SAVE_SYN, 1)
OPTION(stream, SOL_TCP, TCP_INQ, 1)
OPTION(stream, SOL_TCP, TCP_REPAIR, 1)
OPTION_NOT_FOR(connected_tcp(), stream, SOL_TCP, TCP_WINDOW_CLAMP, 0)
OPTION_NOT_FOR(connected_tcp(), stream, SOL_TCP, TCP_FASTOPEN, 1)
OPTION_NOT_FOR(connected_tcp(), stream, SOL_TCP, TCP_FASTOPEN_CONNECT, 1)
OPTION_NOT_FOR(connected_tcp(), stream, SOL_TCP, TCP_FASTOPEN_NO_COOKIE, 1)

static int repairing(void) { return with_option(stream(), SOL_TCP, TCP_REPAIR, 1); }
static int repairing_queue(void) { return with_option(repairing(), SOL_TCP, TCP_REPAIR_QUEUE, TCP_SEND_QUEUE); }

OPTION_NOT_FOR(stream(), repairing, SOL_TCP, TCP_REPAIR_QUEUE, 1)
OPTION_NOT_FOR(stream(), repairing, SOL_TCP, TCP_TIMESTAMP, 1)
SEED(set_sequence, setsockopt, "-") {
  int fd = spoiled("connected") ? connected_tcp() : spoiled("no queue") ? repairing() : repairing_queue();
  CALL(fd, SOL_TCP, TCP_QUEUE_SEQ, INT(1), 4);
}
SEED(repair_window, setsockopt, "- - - w5") {
  CALL(spoiled("not repairing") ? stream() : repairing(), SOL_TCP, TCP_REPAIR_WINDOW, buffer,
       spoiled("short") ? 8 : 20);
}
SEED(repair_options, setsockopt, "- - - w2") {
  int fd = spoiled("unconnected") ? repairing()
                                  : with_option(connected_tcp(), SOL_TCP, TCP_REPAIR, !spoiled("not repairing"));
  CALL(fd, SOL_TCP, TCP_REPAIR_OPTIONS, INTS(TCPOPT_WINDOW, 0), 8);
}
SEED(set_congestion, setsockopt, "- - - s l") {
  if (spoiled("unknown protocol")) CALL(stream(), SOL_TCP, TCP_ULP, "missing", 7);
  CALL(stream(), SOL_TCP, TCP_CONGESTION, "reno", 4);
}
SEED(set_fast_open_key, setsockopt, "- - - p l") { CALL(stream(), SOL_TCP, TCP_FASTOPEN_KEY, buffer, 16); }

SEED(set_udp, setsockopt, "- - e1 p") { CALL(datagram(), SOL_UDP, UDP_CORK, INT(1), 4); }
OPTION(datagram, SOL_UDP, UDP_SEGMENT, 500)
OPTION(datagram, SOL_UDP, UDP_ENCAP, 0)
SEED(set_icmp_filter, setsockopt, "- - e1 p") {
  CALL(spoiled("other protocol") ? must(socket(AF_INET, SOCK_RAW, IPPROTO_UDP)) : raw(), SOL_RAW, ICMP_FILTER, INT(0),
       4);
}

SEED(set_ipv6, setsockopt, "- e1 e1 p") {
  CALL(datagram6(), SOL_IPV6, IPV6_RECVPKTINFO, INT(1), spoiled("short") ? 0 : 4);
}
OPTION(datagram6, SOL_IPV6, IPV6_UNICAST_HOPS, 9)
OPTION(datagram6, SOL_IPV6, IPV6_MULTICAST_LOOP, 1)
OPTION(datagram6, SOL_IPV6, IPV6_MTU, 1500)
OPTION(datagram6, SOL_IPV6, IPV6_MINHOPCOUNT, 9)
OPTION(datagram6, SOL_IPV6, IPV6_MTU_DISCOVER, 1)
OPTION(datagram6, SOL_IPV6, IPV6_TCLASS, 1)
OPTION(datagram6, SOL_IPV6, IPV6_TRANSPARENT, 1)
OPTION(datagram6, SOL_IPV6, IPV6_UNICAST_IF, 0)
OPTION(datagram6, SOL_IPV6, IPV6_ADDR_PREFERENCES, 1)
OPTION(datagram6, SOL_IPV6, IPV6_RECVERR_RFC4884, 1)
OPTION_NOT_FOR(stream6(), datagram6, SOL_IPV6, IPV6_MULTICAST_HOPS, 9)
OPTION_NOT_FOR(stream6(), datagram6, SOL_IPV6, IPV6_MULTICAST_IF, 0)
OPTION_NOT_FOR(bound(udp6()), datagram6, SOL_IPV6, IPV6_V6ONLY, 1)
OPTION_NOT_FOR(must(socket(AF_INET6, SOCK_RAW, IPPROTO_ICMPV6)), raw6, SOL_IPV6, IPV6_CHECKSUM, 2)
SEED(set_hop_options, setsockopt, "- - - h1 l") { CALL(datagram6(), SOL_IPV6, IPV6_HOPOPTS, buffer, 8); }
SEED(join_group6, setsockopt, "- - - w5 l") {
  int fd = spoiled("stream") ? tcp6() : udp6(), request[] = {0x02ff, 0, 0, 9, LOOPBACK_INDEX};
  if (spoiled("member already")) must(setsockopt(fd, SOL_IPV6, IPV6_ADD_MEMBERSHIP, request, sizeof request));
  if (spoiled("leaving")) CALL(fd, SOL_IPV6, IPV6_DROP_MEMBERSHIP, request, sizeof request);
  if (spoiled("as anycast")) CALL(fd, SOL_IPV6, IPV6_JOIN_ANYCAST, request, sizeof request);
  if (spoiled("leaving anycast")) CALL(fd, SOL_IPV6, IPV6_LEAVE_ANYCAST, request, sizeof request);
  CALL(fd, SOL_IPV6, IPV6_ADD_MEMBERSHIP, request, sizeof request);
}
SEED(flow_label, setsockopt, "- - - w7 l") {
  enum { FLOW_LABEL_MANAGER = 32, EXCLUSIVE = 1 << 8, CREATE = 1 << 16 };
  CALL(udp6(), SOL_IPV6, FLOW_LABEL_MANAGER, INTS(0, 0, 0, htonl(1), 0, EXCLUSIVE | CREATE, 0, 0), 32);
}

SEED(set_netlink, setsockopt, "- e1 e1 p") { CALL(netlink(), SOL_NETLINK, NETLINK_PKTINFO, INT(1), 4); }
OPTION(netlink, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, 1)
OPTION(netlink, SOL_NETLINK, NETLINK_LISTEN_ALL_NSID, 1)
SEED(set_on_unix, setsockopt, "- e1") { CALL(unix_stream(), SOL_SOCKET, SO_PASSCRED, INT(1), 4); }

#define GET(name, socket, level, option) \
  SEED(get_##name, getsockopt, "- e1 e1 p w1") { CALL(socket, level, option, buffer, INT(64)); }

GET(socket_option, unix_stream(), SOL_SOCKET, SO_TYPE)
GET(ip_option, datagram(), SOL_IP, IP_TTL)
GET(tcp_option, stream(), SOL_TCP, TCP_MAXSEG)
GET(udp_option, datagram(), SOL_UDP, UDP_CORK)
GET(ipv6_option, datagram6(), SOL_IPV6, IPV6_V6ONLY)
GET(netlink_option, netlink(), SOL_NETLINK, NETLINK_PKTINFO)
GET(icmp_filter, raw(), SOL_RAW, ICMP_FILTER)
GET(checksum, raw6(), SOL_IPV6, IPV6_CHECKSUM)
SEED(get_tcp_information, getsockopt, "c - - p") { CALL(stream(), SOL_TCP, TCP_INFO, buffer, INT(64)); }
SEED(get_congestion, getsockopt, "- - - p") { CALL(stream(), SOL_TCP, TCP_CONGESTION, buffer, INT(64)); }
SEED(get_peer, getsockopt, "- - - p") {
  if (spoiled("no groups")) CALL(stream(), SOL_SOCKET, SO_PEERGROUPS, buffer, INT(64));
  if (spoiled("no name")) CALL(stream(), SOL_SOCKET, SO_PEERNAME, buffer, INT(8));
  if (spoiled("long name")) CALL(unix_pair(SOCK_STREAM, NULL), SOL_SOCKET, SO_PEERNAME, buffer, INT(64));
  if (spoiled("no pidfd")) CALL(stream(), SOL_SOCKET, PEER_PIDFD, buffer, INT(4));
  if (spoiled("short cookie")) CALL(stream(), SOL_SOCKET, SO_COOKIE, buffer, INT(4));
  if (spoiled("short network cookie")) CALL(stream(), SOL_SOCKET, SO_NETNS_COOKIE, buffer, INT(4));
  CALL(unix_pair(SOCK_STREAM, NULL), SOL_SOCKET, SO_PEERCRED, buffer, INT(64));
}
SEED(get_filter, getsockopt, "- - - p") { CALL(filtered(), SOL_SOCKET, SO_GET_FILTER, buffer, INT(8)); }
SEED(get_device, getsockopt, "- - - p w1") {
  CALL(with_option(stream(), SOL_SOCKET, SO_BINDTOIFINDEX, 1), SOL_SOCKET, SO_BINDTODEVICE, buffer, INT(16));
}
SEED(get_mtu, getsockopt, "-") {
  if (spoiled("packet options")) CALL(udp(), SOL_IP, IP_PKTOPTIONS, buffer, INT(4));
  CALL(spoiled("unconnected") ? udp() : connected(udp()), SOL_IP, IP_MTU, buffer, INT(4));
}
SEED(get_mtu6, getsockopt, "-") {
  if (spoiled("family")) CALL(udp6(), SOL_IPV6, IPV6_ADDRFORM, buffer, INT(4));
  if (spoiled("short path")) CALL(udp6(), SOL_IPV6, IPV6_PATHMTU, buffer, INT(4));
  if (spoiled("no path")) CALL(udp6(), SOL_IPV6, IPV6_PATHMTU, buffer, INT(64));
  CALL(spoiled("unconnected") ? udp6() : connected(udp6()), SOL_IPV6, IPV6_MTU, buffer, INT(4));
}
SEED(get_repair_window, getsockopt, "- - - p w1") {
  if (spoiled("no queue")) CALL(repairing(), SOL_TCP, TCP_QUEUE_SEQ, buffer, INT(4));
  if (spoiled("queue without repairing")) CALL(stream(), SOL_TCP, TCP_REPAIR_QUEUE, buffer, INT(4));
  CALL(spoiled("not repairing") ? stream() : repairing(), SOL_TCP, TCP_REPAIR_WINDOW, buffer, INT(20));
}
