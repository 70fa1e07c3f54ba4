// Seeds that configure the devices, addresses and routes of the case's own network.
#include "sockets.h"

#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <net/route.h>

static struct ifreq* request(const char* name, const void* value, size_t size) {
  struct ifreq* made = calloc(1, sizeof *made);
  strcpy(made->ifr_name, name);
  memcpy(&made->ifr_ifru, value, size);
  return made;
}

SEED(device_index, ioctl, "- - p") { CALL(udp(), SIOCGIFINDEX, request(spoiled("missing") ? "missing" : "lo", "", 0)); }
SEED(device_address, ioctl, "- - p") {
  CALL(udp(), SIOCGIFADDR, request(spoiled("missing") ? "missing" : spoiled("missing alias") ? "lo:9" : "lo", "", 0));
}
SEED(device_hardware, ioctl, "-") { CALL(udp(), SIOCGIFHWADDR, request(spoiled("missing") ? "missing" : "lo", "", 0)); }
SEED(device_name, ioctl, "-") {
  CALL(udp(), SIOCGIFNAME, request("", INT(spoiled("missing") ? 99 : LOOPBACK_INDEX), 4));
}
SEED(set_device_flags, ioctl, "-") {
  CALL(udp(), SIOCSIFFLAGS, request(spoiled("missing alias") ? "lo:9" : "lo", INT(IFF_UP), 4));
}
SEED(set_device_mtu, ioctl, "-") {
  CALL(udp(), SIOCSIFMTU, request(spoiled("missing") ? "missing" : "lo", INT(spoiled("negative") ? -1 : 1500), 4));
}
SEED(set_device_queue, ioctl, "-") { CALL(udp(), SIOCSIFTXQLEN, request("lo", INT(spoiled("negative") ? -1 : 10), 4)); }
SEED(set_device_mask, ioctl, "-") {
  CALL(udp(), SIOCSIFNETMASK, request("lo", address4(spoiled("holes") ? "255.0.0.1" : "255.255.0.0", 0), SIZE4));
}
SEED(set_device_address, ioctl, "-") {
  struct sockaddr_in* address = address4(spoiled("reserved") ? "224.0.0.1" : "10.0.0.1", 0);
  if (spoiled("other family")) address->sin_family = AF_UNIX;
  CALL(udp(), SIOCSIFADDR, request("lo", address, SIZE4));
}
SEED(rename_device, ioctl, "-") {
  int fd = udp();
  must(ioctl(fd, SIOCSIFFLAGS, request("lo", "", 0)));
  const char* name = spoiled("slash") ? "a/b" : spoiled("bad pattern") ? "a%s" : "other";
  CALL(fd, SIOCSIFNAME, request("lo", name, strlen(name)));
}
SEED(device_feature, ioctl, "-") {
  int fd = udp();
  struct ifreq* made = request("lo", "", 0);
  if (spoiled("metric")) CALL(fd, SIOCSIFMETRIC, made);
  if (spoiled("map")) CALL(fd, SIOCSIFMAP, made);
  if (spoiled("hardware address")) CALL(fd, SIOCSIFHWADDR, made);
  if (spoiled("hardware broadcast")) CALL(fd, SIOCSIFHWBROADCAST, made);
  if (spoiled("multicast")) CALL(fd, SIOCADDMULTI, made);
  if (spoiled("no multicast")) CALL(fd, SIOCDELMULTI, made);
  if (spoiled("memory")) CALL(fd, SIOCGIFMEM, made);
  if (spoiled("transceiver")) CALL(fd, SIOCGMIIPHY, made);
  if (spoiled("private")) CALL(fd, SIOCDEVPRIVATE, made);
  if (spoiled("bond")) CALL(fd, SIOCBONDINFOQUERY, made);
  if (spoiled("wide area")) CALL(fd, SIOCWANDEV, made);
  if (spoiled("get timestamps")) CALL(fd, SIOCGHWTSTAMP, made);
  if (spoiled("set timestamps")) CALL(fd, SIOCSHWTSTAMP, made);
  if (spoiled("bad timestamps")) made->ifr_data = (char*)INTS(0, 99, 0), CALL(fd, SIOCSHWTSTAMP, made);
  CALL(fd, SIOCGIFMTU, made);
}
SEED(list_devices, ioctl, "- - q2") { CALL(udp(), SIOCGIFCONF, LONGS(PAGE, (long)buffer)); }
SEED(ethtool, ioctl, "-") {
  int* command = (void*)buffer;
  *command = ETHTOOL_GLINK;
  if (spoiled("unknown")) *command = 9999;
  if (spoiled("settings")) *command = ETHTOOL_GSET;
  if (spoiled("driver")) *command = ETHTOOL_GDRVINFO;
  if (spoiled("registers")) *command = ETHTOOL_GREGS;
  if (spoiled("waking")) *command = ETHTOOL_GWOL;
  if (spoiled("rings")) *command = ETHTOOL_GRINGPARAM;
  if (spoiled("pauses")) *command = ETHTOOL_GPAUSEPARAM;
  if (spoiled("statistics")) *command = ETHTOOL_GSTATS;
  if (spoiled("channels")) *command = ETHTOOL_GCHANNELS;
  if (spoiled("no features")) *command = ETHTOOL_SFEATURES;
  if (spoiled("change as user")) *command = ETHTOOL_SSET, udp(), become_user();
  if (spoiled("unmapped")) command = UNMAPPED;
  CALL(udp(), SIOCETHTOOL, request(spoiled("missing device") ? "missing" : "lo", &command, sizeof command));
}
SEED(add_route, ioctl, "- - p") {
  int fd = udp();
  struct rtentry route = {.rt_flags = RTF_UP, .rt_dev = "lo"};
  memcpy(&route.rt_dst, address4("10.0.0.0", 0), SIZE4);
  memcpy(&route.rt_genmask, address4("255.0.0.0", 0), SIZE4);
  if (spoiled("exists")) must(ioctl(fd, SIOCADDRT, &route));
  if (spoiled("other family")) route.rt_dst.sa_family = AF_UNIX;
  if (spoiled("mask of another family")) route.rt_genmask.sa_family = AF_UNIX;
  if (spoiled("mask with holes")) route.rt_genmask.sa_data[5] = 1;
  if (spoiled("missing device")) route.rt_dev = "missing";
  if (spoiled("unmapped device")) route.rt_dev = UNMAPPED;
  if (spoiled("no device")) route.rt_dev = NULL;
  if (spoiled("missing alias")) route.rt_dev = "lo:9";
  if (spoiled("device down")) must(ioctl(fd, SIOCSIFFLAGS, request("lo", "", 0)));
  if (spoiled("no gateway") || spoiled("far gateway")) route.rt_flags |= RTF_GATEWAY;
  if (spoiled("far gateway")) memcpy(&route.rt_gateway, address4("192.0.2.1", 0), SIZE4);
  CALL(fd, spoiled("deleting") ? SIOCDELRT : SIOCADDRT, &route);
}
SEED(add_route6, ioctl, "- - p") {
  int fd = udp6();
  struct in6_rtmsg route = {address6("2001:db8::", 0)->sin6_addr, .rtmsg_dst_len = 64, .rtmsg_flags = RTF_UP,
                            .rtmsg_ifindex = LOOPBACK_INDEX};
  if (spoiled("exists")) must(ioctl(fd, SIOCADDRT, &route));
  if (spoiled("long prefix")) route.rtmsg_dst_len = 200;
  if (spoiled("long source")) route.rtmsg_src_len = 200;
  if (spoiled("cached")) route.rtmsg_flags |= RTF_CACHE;
  if (spoiled("missing device")) route.rtmsg_ifindex = 99;
  if (spoiled("no device")) route.rtmsg_ifindex = 0;
  CALL(fd, spoiled("deleting") ? SIOCDELRT : SIOCADDRT, &route);
}
SEED(add_address6, ioctl, "- - w6") {
  int fd = udp6(), address[] = {0x0120, 0, 0, 9, 64, LOOPBACK_INDEX};
  if (spoiled("exists")) must(ioctl(fd, SIOCSIFADDR, address));
  if (spoiled("disabled")) write_text("/proc/sys/net/ipv6/conf/lo/disable_ipv6", "1");
  CALL(fd, spoiled("deleting") ? SIOCDIFADDR : SIOCSIFADDR, address);
}
SEED(add_neighbour, ioctl, "- - p") {
  struct arpreq entry = {.arp_ha = {ARPHRD_LOOPBACK}, .arp_flags = ATF_COM, .arp_dev = "lo"};
  memcpy(&entry.arp_pa, address4("10.0.0.1", 0), SIZE4);
  if (spoiled("other family")) entry.arp_pa.sa_family = AF_UNIX;
  if (spoiled("other hardware")) entry.arp_ha.sa_family = ARPHRD_ETHER;
  if (spoiled("mask without publishing")) entry.arp_flags = ATF_NETMASK;
  if (spoiled("missing device")) strcpy(entry.arp_dev, "missing");
  CALL(udp(), spoiled("deleting") ? SIOCDARP : spoiled("getting") ? SIOCGARP : SIOCSARP, &entry);
}
