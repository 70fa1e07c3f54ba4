// System calls that fail for known reasons, somewhere below their entry. `deep_calls NAME` runs those of one.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <linux/netlink.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "cases.h"

enum { closed = 99, page = 4096 };
static int reader, writer, folder, pipe_ends[2];
static char buffer[256];

static int tcp(void) { return socket(AF_INET, SOCK_STREAM, 0); }
static int udp(void) { return socket(AF_INET, SOCK_DGRAM, 0); }
static int local(void) { return socket(AF_UNIX, SOCK_STREAM, 0); }
static int set(int socket, int level, int option, int value) { return setsockopt(socket, level, option, &value, 4); }

static struct sockaddr* at(const char* host, int port) {
  static struct sockaddr_in address;
  address = (struct sockaddr_in){AF_INET, htons(port), {inet_addr(host)}};
  return (struct sockaddr*)&address;
}

static int bound(int socket, int port) { return bind(socket, at("0.0.0.0", port), 16), socket; }

// clang-format off
void in_dup3(void) {
  FAILS(EINVAL, dup3(1, 1, 0));  // in ksys_dup3@fs/file.c at: oldfd == newfd
  FAILS(EBADF, dup3(1, 1 << 30, 0));  // in ksys_dup3@fs/file.c at: newfd >= rlimit
}

void in_read(void) {
  const int counter = eventfd(0, EFD_NONBLOCK), timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
  FAILS(EBADF, read(writer, buffer, 1));  // in vfs_read@fs/read_write.c at: & FMODE_READ
  FAILS(EINVAL, read(counter, buffer, 4));  // by pointer in eventfd_read@fs/eventfd.c at: < sizeof(ucnt)
  FAILS(EAGAIN, read(counter, buffer, 8));  // by pointer in eventfd_read@fs/eventfd.c at: O_NONBLOCK
  FAILS(EINVAL, read(timer, buffer, 4));  // by pointer in timerfd_read_iter@fs/timerfd.c at: < sizeof(ticks)
}

void in_write(void) {
  const int counter = eventfd(0, 0);
  const uint64_t largest = UINT64_MAX;
  FAILS(EBADF, write(reader, buffer, 1));  // in vfs_write@fs/read_write.c at: & FMODE_WRITE
  FAILS(EINVAL, write(counter, &largest, 4));  // by pointer in eventfd_write@fs/eventfd.c at: if (count
  FAILS(EINVAL, write(counter, &largest, 8));  // by pointer in eventfd_write@fs/eventfd.c at: ucnt == ULLONG_MAX
}

void in_lseek(void) {
  FAILS(EINVAL, lseek(reader, 0, 77));  // in ksys_lseek@fs/read_write.c at: whence <= SEEK_MAX
  FAILS(ESPIPE, lseek(pipe_ends[0], 0, SEEK_SET));  // in vfs_llseek@fs/read_write.c at: FMODE_LSEEK
}

void in_fallocate(void) {
  FAILS(EINVAL, fallocate(writer, 0, 0, 0));  // in vfs_fallocate@fs/open.c at: len <= 0
  FAILS(EBADF, fallocate(reader, 0, 0, 1));  // in vfs_fallocate@fs/open.c at: & FMODE_WRITE
  FAILS(EOPNOTSUPP, fallocate(memfd_create("", 0), FALLOC_FL_ZERO_RANGE, 0, 1));  // by pointer in shmem_fallocate@mm/shmem.c at: mode & ~(
}

void in_truncate(void) {
  FAILS(EISDIR, truncate(".", 0));  // in vfs_truncate@fs/open.c at: S_ISDIR
  FAILS(EINVAL, truncate("/dev/null", 0));  // in vfs_truncate@fs/open.c at: !S_ISREG
}

void in_ftruncate(void) {
  const int sealed = memfd_create("", MFD_ALLOW_SEALING);
  fcntl(sealed, F_ADD_SEALS, F_SEAL_GROW);
  FAILS(EINVAL, ftruncate(reader, 0));  // in do_ftruncate@fs/open.c at: FMODE_WRITE
  FAILS(EPERM, ftruncate(sealed, 1));  // by pointer in shmem_setattr@mm/shmem.c at: F_SEAL_SHRINK
}

void in_fcntl(void) {
  FAILS(EINVAL, fcntl(reader, F_DUPFD, 1 << 30));  // in f_dupfd@fs/file.c at: from >= nofile
  FAILS(EPERM, fcntl(memfd_create("", 0), F_ADD_SEALS, F_SEAL_GROW));  // in memfd_add_seals@mm/memfd.c at: & F_SEAL_SEAL
  FAILS(EBADF, fcntl(reader, F_SETPIPE_SZ, page));  // in pipe_fcntl@fs/pipe.c at: (!pipe)
}

void in_pipe2(void) {
  FAILS(EINVAL, pipe2(pipe_ends, 1));  // in __do_pipe_flags@fs/pipe.c at: flags & ~(O_CLOEXEC
}

void in_epoll_ctl(void) {
  const int poller = epoll_create1(0);
  struct epoll_event event = {EPOLLIN};
  FAILS(EPERM, epoll_ctl(poller, EPOLL_CTL_ADD, reader, &event));  // in do_epoll_ctl_file or do_epoll_ctl@fs/eventpoll.c at: !file_can_poll
}

void in_socket(void) {
  FAILS(EAFNOSUPPORT, socket(999, SOCK_STREAM, 0));  // in __sock_create@net/socket.c at: family >= NPROTO
  FAILS(EPROTONOSUPPORT, socket(AF_UNIX, SOCK_STREAM, 9));  // by pointer in unix_create@net/unix/af_unix.c at: protocol != PF_UNIX
  FAILS(EINVAL, socket(AF_INET, SOCK_STREAM, 999));  // by pointer in inet_create@net/ipv4/af_inet.c at: protocol >= IPPROTO_MAX
  FAILS(ESOCKTNOSUPPORT, socket(AF_NETLINK, SOCK_STREAM, 0));  // by pointer in netlink_create@net/netlink/af_netlink.c at: != SOCK_RAW
}

void in_bind(void) {
  const int taken = bound(tcp(), 7001);
  FAILS(EINVAL, bind(tcp(), at("0.0.0.0", 1), 999));  // in move_addr_to_kernel@net/socket.c at: ulen < 0
  FAILS(EINVAL, bind(tcp(), at("0.0.0.0", 1), 4));  // by pointer in inet_bind_sk@net/ipv4/af_inet.c at: addr_len < sizeof
  FAILS(EINVAL, bind(taken, at("0.0.0.0", 7002), 16));  // by pointer in __inet_bind@net/ipv4/af_inet.c at: != TCP_CLOSE
  FAILS(EINVAL, bind(socket(AF_NETLINK, SOCK_RAW, 0), at("0.0.0.0", 1), 16));  // by pointer in netlink_bind@net/netlink/af_netlink.c at: != AF_NETLINK
}

void in_listen(void) {
  FAILS(EINVAL, listen(local(), 1));  // by pointer in unix_listen@net/unix/af_unix.c at: u->addr
  FAILS(EOPNOTSUPP, listen(udp(), 1));  // by pointer in sock_no_listen@net/core/sock.c at: -EOPNOTSUPP
}

void in_accept4(void) {
  FAILS(EINVAL, accept4(tcp(), NULL, NULL, 0));  // by pointer in inet_csk_accept@net/ipv4/inet_connection_sock.c at: != TCP_LISTEN
  FAILS(EINVAL, accept4(local(), NULL, NULL, 0));  // by pointer in unix_accept@net/unix/af_unix.c at: != TCP_LISTEN
}

void in_connect(void) {
  struct sockaddr_in6 other = {AF_INET6};
  FAILS(EINVAL, connect(tcp(), at("127.0.0.1", 1), 4));  // by pointer in tcp_v4_connect@net/ipv4/tcp_ipv4.c at: addr_len < sizeof
  FAILS(EAFNOSUPPORT, connect(tcp(), (struct sockaddr*)&other, sizeof other));  // by pointer in tcp_v4_connect@net/ipv4/tcp_ipv4.c at: != AF_INET
  FAILS(EAFNOSUPPORT, connect(udp(), (struct sockaddr*)&other, sizeof other));  // by pointer in __ip4_datagram_connect@net/ipv4/datagram.c at: != AF_INET
}

void in_shutdown(void) {
  FAILS(EINVAL, shutdown(tcp(), 9));  // by pointer in inet_shutdown@net/ipv4/af_inet.c at: ~SHUTDOWN_MASK
  FAILS(EINVAL, shutdown(local(), 9));  // by pointer in unix_shutdown@net/unix/af_unix.c at: mode < SHUT_RD
}

void in_getpeername(void) {
  socklen_t size = sizeof buffer;
  FAILS(ENOTCONN, getpeername(tcp(), (struct sockaddr*)buffer, &size));  // by pointer in inet_getname@net/ipv4/af_inet.c at: !inet->inet_dport
  FAILS(ENOTCONN, getpeername(local(), (struct sockaddr*)buffer, &size));  // by pointer in unix_getname@net/unix/af_unix.c at: if (!sk)
}

void in_setsockopt(void) {
  FAILS(EINVAL, setsockopt(tcp(), SOL_SOCKET, SO_REUSEADDR, buffer, -1));  // in do_sock_setsockopt@net/socket.c at: optlen < 0
  FAILS(EINVAL, set(tcp(), SOL_TCP, TCP_KEEPIDLE, 40000));  // by pointer in tcp_sock_set_keepidle_locked@net/ipv4/tcp.c at: val < 1
  FAILS(EINVAL, setsockopt(tcp(), SOL_TCP, TCP_NODELAY, buffer, 1));  // by pointer in do_tcp_setsockopt@net/ipv4/tcp.c at: optlen < sizeof(int)
  FAILS(EINVAL, set(udp(), SOL_UDP, UDP_SEGMENT, -1));  // by pointer in udp_lib_setsockopt@net/ipv4/udp.c at: val > USHRT_MAX
}

void in_sendto(void) {
  FAILS(EDESTADDRREQ, send(udp(), buffer, 1, 0));  // by pointer in udp_sendmsg@net/ipv4/udp.c at: != TCP_ESTABLISHED
  FAILS(EOPNOTSUPP, send(udp(), buffer, 1, MSG_OOB));  // by pointer in udp_sendmsg@net/ipv4/udp.c at: & MSG_OOB
}

void in_recvfrom(void) {
  FAILS(EINVAL, recv(local(), buffer, 1, 0));  // by pointer in unix_stream_read_generic@net/unix/af_unix.c at: != TCP_ESTABLISHED
}

void in_mmap(void) {
  FAILS(EINVAL, mmap(NULL, 0, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));  // in do_mmap@mm/mmap.c at: if (!len)
  FAILS(EACCES, mmap(NULL, page, PROT_READ, MAP_PRIVATE, writer, 0));  // in do_mmap@mm/mmap.c at: & FMODE_READ
}

void in_mprotect(void) {
  FAILS(EINVAL, mprotect((void*)1, page, PROT_READ));  // in do_mprotect_pkey@mm/mprotect.c at: start & ~PAGE_MASK
}

void in_kill(void) {
  FAILS(EINVAL, kill(getpid(), 999));  // in check_kill_permission@kernel/signal.c at: !valid_signal
}

void in_prlimit64(void) {
  const struct rlimit upside_down = {2, 1}, huge = {1, 1L << 40};
  FAILS(EINVAL, prlimit(0, RLIMIT_CORE, &upside_down, NULL));  // in do_prlimit@kernel/sys.c at: rlim_cur > new_rlim->rlim_max
  FAILS(EPERM, prlimit(0, RLIMIT_NOFILE, &huge, NULL));  // in do_prlimit@kernel/sys.c at: RLIMIT_NOFILE &&
}

void in_sched_setscheduler(void) {
  const struct sched_param high = {200}, low = {0};
  FAILS(EINVAL, sched_setscheduler(0, SCHED_FIFO, &high));  // in __sched_setscheduler@kernel/sched/syscalls.c at: > MAX_RT_PRIO-1
  FAILS(EINVAL, sched_setscheduler(0, -1, &low));  // in __do_sys_sched_setscheduler@kernel/sched/syscalls.c at: policy < 0
}

void in_rmdir(void) {
  mkdir("full", 0700), mkdir("full/inner", 0700);
  FAILS(ENOTEMPTY, rmdir("full"));  // by pointer in ext4_rmdir@fs/ext4/namei.c at: !ext4_empty_dir
}

void in_mkdirat(void) {
  FAILS(EEXIST, mkdirat(folder, "file", 0700));  // in filename_create or start_dirop or lookup_one_qstr_excl@fs/namei.c at: d_is_positive
}

void in_msgsnd(void) {
  const long typed[2] = {1}, untyped[2] = {0};
  FAILS(EINVAL, msgsnd(0, untyped, 1, 0));  // in do_msgsnd@ipc/msg.c at: mtype < 1
  FAILS(EINVAL, msgsnd(77, typed, 1, 0));  // in ipc_obtain_object_idr@ipc/util.c at: (!out)
}

void in_semget(void) {
  FAILS(EINVAL, semget(IPC_PRIVATE, 0, 0600));  // by pointer in newary@ipc/sem.c at: (!nsems)
  FAILS(ENOENT, semget(77, 1, 0600));  // in ipcget_public@ipc/util.c at: & IPC_CREAT
}

void in_clock_nanosleep(void) {
  const struct timespec moment = {0, 1};
  FAILS(EINVAL, syscall(SYS_clock_nanosleep, -2, 0, &moment, NULL));  // by pointer in posix_cpu_nsleep@kernel/time/posix-cpu-timers.c at: CPUCLOCK_PERTHREAD
}

void in_futex(void) {
  static int word = 1;
  FAILS(EINVAL, syscall(SYS_futex, (char*)&word + 1, FUTEX_WAKE, 1));  // in get_futex_key@kernel/futex/core.c at: (address % sizeof or (address & (size
  FAILS(EAGAIN, syscall(SYS_futex, &word, FUTEX_WAIT, 0, NULL));  // in futex_wait_setup@kernel/futex/waitwake.c at: uval != val
}

void in_setxattr(void) {
  FAILS(EINVAL, setxattr("file", "user.a", "b", 1, 9));  // in setxattr_copy@fs/xattr.c at: ~(XATTR_CREATE
  FAILS(ENODATA, setxattr("file", "user.a", "b", 1, XATTR_REPLACE));  // by pointer in ext4_xattr_set_handle@fs/ext4/xattr.c at: & XATTR_REPLACE
}

void in_ioctl(void) {
  int listener = bound(tcp(), 7003), count = 0;
  listen(listener, 1);
  FAILS(EINVAL, ioctl(listener, FIONREAD, &count));  // by pointer in tcp_ioctl@net/ipv4/tcp.c at: == TCP_LISTEN
}

// These were written when the rules were final.
void in_getsockopt(void) {
  int value = 0;
  socklen_t negative = -1;
  FAILS(EINVAL, getsockopt(tcp(), SOL_TCP, TCP_NODELAY, &value, &negative));  // by pointer in do_tcp_getsockopt@net/ipv4/tcp.c at: len < 0
  FAILS(EINVAL, getsockopt(udp(), SOL_UDP, UDP_CORK, &value, &negative));  // by pointer in udp_lib_getsockopt or sockopt_init_user@net/ipv4/udp.c,include/linux/net.h at: len < 0
  FAILS(EINVAL, getsockopt(tcp(), SOL_SOCKET, SO_TYPE, &value, &negative));  // in sk_getsockopt@net/core/sock.c at: len < 0
}

void in_sendmsg(void) {
  static char large[70000];
  struct iovec small = {buffer, 1}, huge = {large, sizeof large};
  struct msghdr to_nobody = {NULL, 0, &small, 1}, short_name = {at("127.0.0.1", 9), 4, &small, 1}, too_long = {at("127.0.0.1", 9), 16, &huge, 1};
  struct msghdr many = {NULL, 0, &small, 5000};
  FAILS(EINVAL, sendmsg(udp(), &short_name, 0));  // by pointer in udp_sendmsg@net/ipv4/udp.c at: msg_namelen < sizeof
  FAILS(EMSGSIZE, sendmsg(udp(), &too_long, 0));  // by pointer in udp_sendmsg@net/ipv4/udp.c at: len > 0xFFFF
  FAILS(EOPNOTSUPP, sendmsg(socket(AF_NETLINK, SOCK_RAW, 0), &to_nobody, MSG_OOB));  // by pointer in netlink_sendmsg@net/netlink/af_netlink.c at: & MSG_OOB
  FAILS(EMSGSIZE, sendmsg(udp(), &many, 0));  // in __copy_msghdr@net/socket.c at: > UIO_MAXIOV
}

void in_recvmsg(void) {
  struct iovec small = {buffer, 1};
  struct msghdr message = {NULL, 0, &small, 1};
  int listener = bound(tcp(), 7004);
  listen(listener, 1);
  FAILS(ENOTCONN, recvmsg(listener, &message, 0));  // by pointer in tcp_recvmsg_locked@net/ipv4/tcp.c at: == TCP_LISTEN
  FAILS(EOPNOTSUPP, recvmsg(socket(AF_NETLINK, SOCK_RAW, 0), &message, MSG_OOB));  // by pointer in netlink_recvmsg@net/netlink/af_netlink.c at: & MSG_OOB
  FAILS(EOPNOTSUPP, recvmsg(socket(AF_UNIX, SOCK_DGRAM, 0), &message, MSG_OOB));  // by pointer in __unix_dgram_recvmsg@net/unix/af_unix.c at: MSG_OOB
}

void in_socketpair(void) {
  FAILS(EINVAL, socketpair(AF_UNIX, SOCK_STREAM | 0x100, 0, pipe_ends));  // in __sys_socketpair@net/socket.c at: flags & ~(SOCK_CLOEXEC
  FAILS(EOPNOTSUPP, socketpair(AF_INET, SOCK_STREAM, 0, pipe_ends));  // by pointer in sock_no_socketpair@net/core/sock.c at: -EOPNOTSUPP
}

void in_readv(void) {
  const sigset_t none = {0};
  struct iovec small = {buffer, 1};
  FAILS(EINVAL, readv(signalfd(-1, &none, 0), &small, 1));  // by pointer in signalfd_read_iter@fs/signalfd.c at: (!count)
  FAILS(EISDIR, readv(folder, &small, 1));  // by pointer in generic_read_dir@fs/libfs.c at: -EISDIR
  FAILS(EINVAL, readv(reader, &small, 5000));  // in iovec_from_user@lib/iov_iter.c at: > UIO_MAXIOV
}

void in_writev(void) {
  struct iovec small = {buffer, 1};
  const int sealed = memfd_create("", MFD_ALLOW_SEALING);
  fcntl(sealed, F_ADD_SEALS, F_SEAL_WRITE);
  signal(SIGPIPE, SIG_IGN), close(pipe_ends[0]);
  FAILS(EPIPE, writev(pipe_ends[1], &small, 1));  // by pointer in pipe_write or anon_pipe_write@fs/pipe.c at: !pipe->readers
  FAILS(EPERM, writev(sealed, &small, 1));  // by pointer in shmem_write_begin@mm/shmem.c at: if (info->seals & (F_SEAL_WRITE
}

void in_pread64(void) {
  FAILS(EINVAL, pread(reader, buffer, 1, -1));  // in ksys_pread64@fs/read_write.c at: pos < 0
  FAILS(ESPIPE, pread(pipe_ends[0], buffer, 1, 0));  // in ksys_pread64@fs/read_write.c at: FMODE_PREAD
}

void in_preadv2(void) {
  struct iovec small = {buffer, 1};
  FAILS(EINVAL, preadv2(signalfd(-1, &(sigset_t){0}, 0), &small, 1, -2, 0));  // in do_preadv@fs/read_write.c at: pos < 0
}

void in_flock(void) {
  FAILS(EINVAL, flock(reader, 0));  // in flock_translate_cmd@fs/locks.c at: switch (cmd)
}

void in_fsync(void) {
  FAILS(EINVAL, fsync(pipe_ends[0]));  // in vfs_fsync_range@fs/sync.c at: ->fsync)
}

void in_getdents64(void) {
  FAILS(ENOTDIR, syscall(SYS_getdents64, reader, buffer, 256));  // in iterate_dir@fs/readdir.c at: iterate_shared)
}

void in_timerfd_settime(void) {
  const struct itimerspec never = {{0, 0}, {0, 0}};
  FAILS(EINVAL, timerfd_settime(timerfd_create(CLOCK_MONOTONIC, 0), 64, &never, NULL));  // in do_timerfd_settime@fs/timerfd.c at: ~TFD_SETTIME_FLAGS
}

void in_clock_settime(void) {
  const struct timespec before_1970 = {-1, 0};
  FAILS(EINVAL, syscall(SYS_clock_settime, CLOCK_REALTIME, &before_1970));  // by pointer in do_sys_settimeofday64@kernel/time/time.c at: !timespec64_valid_settod
}

void in_shmget(void) {
  FAILS(EINVAL, syscall(SYS_shmget, IPC_PRIVATE, 0, 0600));  // by pointer in newseg@ipc/shm.c at: < SHMMIN
}

void in_linkat(void) {
  mkdir("full", 0700);
  FAILS(EPERM, linkat(folder, "full", folder, "other", 0));  // in vfs_link@fs/namei.c at: S_ISDIR
}

void in_munmap(void) {
  FAILS(EINVAL, munmap((void*)1, page));  // in do_vmi_munmap@mm/vma.c at: offset_in_page(start)
}

void in_rt_sigaction(void) {
  const long action[4] = {1};
  FAILS(EINVAL, syscall(SYS_rt_sigaction, SIGKILL, action, NULL, 8));  // in do_sigaction@kernel/signal.c at: !valid_signal
}

void in_symlinkat(void) {
  FAILS(EPERM, symlinkat("a", open("/sys/kernel", O_RDONLY), "b"));  // in vfs_symlink@fs/namei.c at: ->symlink)
}

void in_pwrite64(void) {
  FAILS(EINVAL, pwrite(open("/proc/self/oom_score_adj", O_WRONLY), "5000", 4, 0));  // by pointer in oom_score_adj_write@fs/proc/base.c at: < OOM_SCORE_ADJ_MIN
  FAILS(EINVAL, pwrite(open("/proc/self/clear_refs", O_WRONLY), "9", 1, 0));  // by pointer in clear_refs_write@fs/proc/task_mmu.c at: < CLEAR_REFS_ALL
}
// clang-format on

int main(int count, char** words) {
  char name[64];
  folder = open(".", O_RDONLY);
  writer = open("file", O_WRONLY | O_CREAT, 0600);
  reader = open("file", O_RDONLY);
  snprintf(name, sizeof name, "in_%s", count == 2 ? words[1] : "");
  void (*cases)(void) = dlsym(RTLD_DEFAULT, name);
  if (reader < 0 || pipe(pipe_ends) != 0 || !cases) return 2;
  cases();
}
