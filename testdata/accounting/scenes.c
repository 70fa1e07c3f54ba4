// usage: scenes NAME
//
// Each scene makes calls that a probe on a function alone would miss, or count wrongly.
#define _GNU_SOURCE
#include "scenes.h"

#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/fs.h>
#include <linux/io_uring.h>
#include <linux/rtnetlink.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <time.h>

static int ends[2];
static volatile int signals_left;

static void on_alarm(int number) {
  (void)number;
  if (--signals_left == 0) write(ends[1], "x", 1);
}

static long read_under_alarms(int flags) {
  const struct itimerval times = {{0, 200000}, {0, 200000}}, off = {};
  char byte;
  require(pipe(ends) == 0, "a pipe");
  handle(SIGALRM, on_alarm, flags);
  setitimer(ITIMER_REAL, &times, NULL);
  const long result = read(ends[0], &byte, 1);
  setitimer(ITIMER_REAL, &off, NULL);
  return result;
}

static void interrupted(void) { require(read_under_alarms(0) < 0 && errno == EINTR, "EINTR"); }

// One call of 2 s, in ten parts.
static void restarted(void) {
  signals_left = 10;
  require(read_under_alarms(SA_RESTART) == 1, "a byte");
}

static void denied(void) {
  deny(SYS_mkdirat, AT_FDCWD);
  require(mkdirat(AT_FDCWD, "forbidden", 0700) < 0 && errno == EPERM, "EPERM");
}

static long on_map(int command, int type, int times) {
  const unsigned key = 0;
  long value = 0, result = 0;
  union bpf_attr map = {.map_type = type, .key_size = 4, .value_size = 8, .max_entries = 1};
  union bpf_attr element = {.map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof map)};
  element.key = (long)&key;
  element.value = (long)&value;
  while (times-- > 0) result = syscall(SYS_bpf, command, &element, offsetof(union bpf_attr, flags));
  return result;
}

// The kernel lets this error of its own slip out.
static void unsupported(void) {
  require(on_map(BPF_MAP_LOOKUP_AND_DELETE_ELEM, BPF_MAP_TYPE_ARRAY, 1) < 0 && errno == 524, "ENOTSUPP");
}

// The kernel runs no kprobe's program during an update of a map.
static void updates(void) { require(on_map(BPF_MAP_UPDATE_ELEM, BPF_MAP_TYPE_HASH, 100) == 0, "updates"); }

// The addresses of an interface that is not there. The error comes with the end of the dump.
static void dump(void) {
  const int channel = socket(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE), on = 1;
  struct {
    struct nlmsghdr header;
    union {
      struct ifaddrmsg address;
      int error;
    };
    char room[256];
  } message = {{NLMSG_LENGTH(sizeof(struct ifaddrmsg)), RTM_GETADDR, NLM_F_REQUEST | NLM_F_DUMP},
               .address = {.ifa_family = AF_INET, .ifa_index = 999}};
  setsockopt(channel, SOL_NETLINK, NETLINK_GET_STRICT_CHK, &on, sizeof on);
  send(channel, &message, message.header.nlmsg_len, 0);
  recv(channel, &message, sizeof message, 0);
  require(message.header.nlmsg_type == NLMSG_DONE && message.error == -ENODEV, "a dump that ends in ENODEV");
}

// A thread of io_uring's makes a folder.
static void uring(void) {
  struct io_uring_params layout = {};
  const int ring = syscall(SYS_io_uring_setup, 1, &layout);
  require(ring >= 0, "io_uring");
  char* queue = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
  struct io_uring_sqe* request = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
  *request = (struct io_uring_sqe){
      .opcode = IORING_OP_MKDIRAT, .flags = IOSQE_ASYNC, .fd = AT_FDCWD, .addr = (long)"by_uring", .len = 0700};
  ++*(volatile unsigned*)(queue + layout.sq_off.tail);
  syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
  require(rmdir("by_uring") == 0, "the folder");
}

static void spin(void) {
  for (const time_t end = time(NULL) + 2; time(NULL) < end;) continue;
}

static void many(void) {
  const int connection = socket(AF_INET, SOCK_STREAM, 0), idle = 40000;
  for (int call = 0; call < 1200; ++call)
    require(setsockopt(connection, SOL_TCP, TCP_KEEPIDLE, &idle, sizeof idle) < 0, "a failure");
}

// The kernel's functions for these are inlined with link-time optimization, or have other names on arm64.
static void odd_entries(void) {
  require(unshare(1) < 0 && posix_fadvise(-1, 0, 0, 0) == EBADF, "failures");
  syscall(SYS_personality, 0xffffffff);
}

static void freeze(void) { require(ioctl(open("/", O_RDONLY), FIFREEZE, 0) == 0, "a file system that freezes"); }
static void thaw(void) { ioctl(open("/", O_RDONLY), FITHAW, 0); }
static void make_folder(void) { mkdirat(AT_FDCWD, "/late", 0700); }

__attribute__((noinline)) int wait_for_good(int seconds) {
  if (seconds < 0) return -EINVAL;
  return sleep(seconds) != 0 ? -EINTR : 0;  // waits
}
static void linger(void) { require(wait_for_good(signals_left + 3600) == 0, "sleep"); }

int main(int count, char** words) {
#define SCENE(name) \
  if (count == 2 && strcmp(words[1], #name) == 0) return name(), 0;
  SCENE(interrupted)
  SCENE(restarted)
  SCENE(denied)
  SCENE(unsupported)
  SCENE(updates)
  SCENE(dump)
  SCENE(uring)
  SCENE(spin)
  SCENE(many)
  SCENE(odd_entries)
  SCENE(freeze)
  SCENE(thaw)
  SCENE(make_folder)
  SCENE(linger)
  return 2;
}
