// Sleeps in the tun module: it reads from an interface that is down.
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <sys/ioctl.h>
#include <unistd.h>

int main(void) {
  struct ifreq request = {.ifr_flags = IFF_TUN};
  char packet[2000];
  const int tun = open("/dev/net/tun", O_RDWR);
  return ioctl(tun, TUNSETIFF, &request) != 0 || read(tun, packet, sizeof packet) < 0;
}
