#include "values/named_constants.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/bpf.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/ipc.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <ctime>

#include "base/bits.h"
#include "base/text.h"

namespace probeline {
namespace {

struct Names {
  std::string_view list;
  std::vector<std::int64_t> values;
};
// NOLINTNEXTLINE(cppcoreguidelines-macro-usage)
#define NAMES(...)                \
  Names {                         \
#__VA_ARGS__, { __VA_ARGS__ } \
  }

/// Some bits of an argument. One argument can have several of these, in the order that they are shown.
struct Field {
  std::string_view arguments;  ///< Each is a system call, a colon and the argument's place.
  /// These bits are one number. Without any, the names are flags, and an earlier one may stand for several later ones.
  std::uint64_t mask;
  Names names;
  std::optional<std::uint64_t> previous = std::nullopt;  ///< It holds only where the argument before is this.
};
constexpr std::uint64_t flags = 0, number = UINT32_MAX;

// clang-format off
const std::vector<Field>& fields() {
  static const std::vector<Field> all{
    {"open:1 openat:2 open_by_handle_at:2 mq_open:1", O_ACCMODE, NAMES(O_RDONLY, O_WRONLY, O_RDWR, O_ACCMODE)},
    {"open:1 openat:2 open_by_handle_at:2 mq_open:1 dup3:2 pipe2:1", flags,
     NAMES(O_CREAT, O_EXCL, O_NOCTTY, O_TRUNC, O_APPEND, O_NONBLOCK, O_SYNC, O_DSYNC, O_DIRECT, O_NOFOLLOW, O_NOATIME, O_CLOEXEC, O_PATH, O_TMPFILE, O_DIRECTORY, FASYNC)},
    {"access:1 faccessat:2 faccessat2:2", flags, NAMES(F_OK, R_OK, W_OK, X_OK)},
    {"newfstatat:3 unlinkat:2 linkat:4 fchownat:4 utimensat:3 execveat:4 name_to_handle_at:4", flags,
     NAMES(AT_SYMLINK_NOFOLLOW, AT_REMOVEDIR, AT_SYMLINK_FOLLOW, AT_NO_AUTOMOUNT, AT_EMPTY_PATH, AT_RECURSIVE)},
    {"faccessat2:3", flags, NAMES(AT_SYMLINK_NOFOLLOW, AT_EACCESS, AT_EMPTY_PATH)},
    {"renameat2:4", flags, NAMES(RENAME_NOREPLACE, RENAME_EXCHANGE, RENAME_WHITEOUT)},
    {"lseek:2", number, NAMES(SEEK_SET, SEEK_CUR, SEEK_END, SEEK_DATA, SEEK_HOLE)},
    {"fallocate:1", flags, NAMES(FALLOC_FL_KEEP_SIZE, FALLOC_FL_PUNCH_HOLE, FALLOC_FL_NO_HIDE_STALE, FALLOC_FL_COLLAPSE_RANGE, FALLOC_FL_ZERO_RANGE, FALLOC_FL_INSERT_RANGE, FALLOC_FL_UNSHARE_RANGE)},
    {"fadvise64:3", number, NAMES(POSIX_FADV_NORMAL, POSIX_FADV_RANDOM, POSIX_FADV_SEQUENTIAL, POSIX_FADV_WILLNEED, POSIX_FADV_DONTNEED, POSIX_FADV_NOREUSE)},
    {"flock:1", flags, NAMES(LOCK_SH, LOCK_EX, LOCK_NB, LOCK_UN, LOCK_MAND, LOCK_RW, LOCK_READ, LOCK_WRITE)},
    {"fcntl:1", number,
     NAMES(F_DUPFD, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_GETLK, F_SETLK, F_SETLKW, F_SETOWN, F_GETOWN, F_SETSIG, F_GETSIG, F_SETOWN_EX, F_GETOWN_EX, F_OFD_GETLK, F_OFD_SETLK,
           F_OFD_SETLKW, F_SETLEASE, F_GETLEASE, F_NOTIFY, F_DUPFD_CLOEXEC, F_SETPIPE_SZ, F_GETPIPE_SZ, F_ADD_SEALS, F_GET_SEALS)},
    {"setxattr:4 lsetxattr:4 fsetxattr:4", flags, NAMES(XATTR_CREATE, XATTR_REPLACE)},
    {"splice:5 tee:3 vmsplice:3", flags, NAMES(SPLICE_F_MOVE, SPLICE_F_NONBLOCK, SPLICE_F_MORE, SPLICE_F_GIFT)},
    {"mount:3", flags,
     NAMES(MS_RDONLY, MS_NOSUID, MS_NODEV, MS_NOEXEC, MS_SYNCHRONOUS, MS_REMOUNT, MS_MANDLOCK, MS_DIRSYNC, MS_NOSYMFOLLOW, MS_NOATIME, MS_NODIRATIME, MS_BIND, MS_MOVE, MS_REC,
           MS_SILENT, MS_POSIXACL, MS_UNBINDABLE, MS_PRIVATE, MS_SLAVE, MS_SHARED, MS_RELATIME, MS_KERNMOUNT, MS_I_VERSION, MS_STRICTATIME, MS_LAZYTIME, MS_ACTIVE, MS_NOUSER)},
    {"umount2:1", flags, NAMES(MNT_FORCE, MNT_DETACH, MNT_EXPIRE, UMOUNT_NOFOLLOW)},
    {"mmap:2 mprotect:2 pkey_mprotect:2", flags, NAMES(PROT_NONE, PROT_READ, PROT_WRITE, PROT_EXEC, PROT_GROWSDOWN, PROT_GROWSUP)},
    {"mmap:3", MAP_TYPE, NAMES(MAP_FILE, MAP_SHARED, MAP_PRIVATE, MAP_SHARED_VALIDATE)},
    {"mmap:3", flags, NAMES(MAP_FIXED, MAP_ANONYMOUS, MAP_NORESERVE, MAP_POPULATE, MAP_NONBLOCK, MAP_GROWSDOWN, MAP_DENYWRITE, MAP_EXECUTABLE, MAP_LOCKED, MAP_STACK, MAP_HUGETLB, MAP_SYNC, MAP_FIXED_NOREPLACE)},
    {"mremap:3", flags, NAMES(MREMAP_MAYMOVE, MREMAP_FIXED, MREMAP_DONTUNMAP)},
    {"msync:2", flags, NAMES(MS_ASYNC, MS_INVALIDATE, MS_SYNC)},
    {"mlockall:0", flags, NAMES(MCL_CURRENT, MCL_FUTURE, MCL_ONFAULT)},
    {"madvise:2 process_madvise:3", number,
     NAMES(MADV_NORMAL, MADV_RANDOM, MADV_SEQUENTIAL, MADV_WILLNEED, MADV_DONTNEED, MADV_FREE, MADV_REMOVE, MADV_DONTFORK, MADV_DOFORK, MADV_MERGEABLE, MADV_UNMERGEABLE,
           MADV_HUGEPAGE, MADV_NOHUGEPAGE, MADV_DONTDUMP, MADV_DODUMP, MADV_WIPEONFORK, MADV_KEEPONFORK, MADV_COLD, MADV_PAGEOUT, MADV_POPULATE_READ, MADV_POPULATE_WRITE, MADV_HWPOISON)},
    {"socket:0 socketpair:0", number, NAMES(AF_UNSPEC, AF_UNIX, AF_INET, AF_INET6, AF_NETLINK, AF_PACKET, AF_KEY, AF_BLUETOOTH, AF_CAN, AF_ALG, AF_VSOCK, AF_XDP)},
    {"socket:1 socketpair:1", 0xf, NAMES(SOCK_STREAM, SOCK_DGRAM, SOCK_RAW, SOCK_RDM, SOCK_SEQPACKET, SOCK_DCCP, SOCK_PACKET)},
    {"socket:1 socketpair:1 accept4:3", flags, NAMES(SOCK_CLOEXEC, SOCK_NONBLOCK)},
    {"sendto:3 sendmsg:2 sendmmsg:3 recvfrom:3 recvmsg:2 recvmmsg:3", flags,
     NAMES(MSG_OOB, MSG_PEEK, MSG_DONTROUTE, MSG_CTRUNC, MSG_TRUNC, MSG_DONTWAIT, MSG_EOR, MSG_WAITALL, MSG_FIN, MSG_SYN, MSG_CONFIRM, MSG_RST, MSG_ERRQUEUE, MSG_NOSIGNAL, MSG_MORE,
           MSG_WAITFORONE, MSG_BATCH, MSG_ZEROCOPY, MSG_FASTOPEN, MSG_CMSG_CLOEXEC)},
    {"setsockopt:1 getsockopt:1", number, NAMES(SOL_IP, SOL_SOCKET, SOL_TCP, SOL_UDP, SOL_IPV6, SOL_ICMPV6, SOL_RAW, SOL_PACKET, SOL_NETLINK)},
    {"setsockopt:2 getsockopt:2", number,
     NAMES(SO_DEBUG, SO_REUSEADDR, SO_TYPE, SO_ERROR, SO_DONTROUTE, SO_BROADCAST, SO_SNDBUF, SO_RCVBUF, SO_KEEPALIVE, SO_OOBINLINE, SO_NO_CHECK, SO_PRIORITY, SO_LINGER, SO_REUSEPORT,
           SO_PASSCRED, SO_PEERCRED, SO_RCVLOWAT, SO_SNDLOWAT, SO_RCVTIMEO_OLD, SO_SNDTIMEO_OLD, SO_BINDTODEVICE, SO_ATTACH_FILTER, SO_DETACH_FILTER, SO_PEERNAME, SO_TIMESTAMP_OLD,
           SO_ACCEPTCONN, SO_PEERSEC, SO_SNDBUFFORCE, SO_RCVBUFFORCE, SO_MARK, SO_TIMESTAMPING_OLD, SO_PROTOCOL, SO_DOMAIN, SO_PEEK_OFF, SO_LOCK_FILTER, SO_BUSY_POLL,
           SO_MAX_PACING_RATE, SO_INCOMING_CPU, SO_ATTACH_BPF, SO_ATTACH_REUSEPORT_CBPF, SO_COOKIE, SO_PEERGROUPS, SO_ZEROCOPY, SO_TXTIME, SO_BINDTOIFINDEX), SOL_SOCKET},
    {"setsockopt:2 getsockopt:2", number,
     NAMES(TCP_NODELAY, TCP_MAXSEG, TCP_CORK, TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT, TCP_SYNCNT, TCP_LINGER2, TCP_DEFER_ACCEPT, TCP_WINDOW_CLAMP, TCP_INFO, TCP_QUICKACK,
           TCP_CONGESTION, TCP_MD5SIG, TCP_THIN_LINEAR_TIMEOUTS, TCP_THIN_DUPACK, TCP_USER_TIMEOUT, TCP_REPAIR, TCP_REPAIR_QUEUE, TCP_QUEUE_SEQ, TCP_REPAIR_OPTIONS, TCP_FASTOPEN,
           TCP_TIMESTAMP, TCP_NOTSENT_LOWAT, TCP_SAVE_SYN, TCP_SAVED_SYN, TCP_REPAIR_WINDOW, TCP_FASTOPEN_CONNECT, TCP_ULP, TCP_FASTOPEN_KEY, TCP_FASTOPEN_NO_COOKIE, TCP_INQ), SOL_TCP},
    {"setsockopt:2 getsockopt:2", number, NAMES(UDP_CORK, UDP_ENCAP, UDP_NO_CHECK6_TX, UDP_NO_CHECK6_RX, UDP_SEGMENT, UDP_GRO), SOL_UDP},
    {"setsockopt:2 getsockopt:2", number,
     NAMES(IP_TOS, IP_TTL, IP_HDRINCL, IP_OPTIONS, IP_ROUTER_ALERT, IP_PKTINFO, IP_MTU_DISCOVER, IP_RECVERR, IP_RECVTTL, IP_RECVTOS, IP_MTU, IP_FREEBIND, IP_TRANSPARENT, IP_MINTTL,
           IP_NODEFRAG, IP_BIND_ADDRESS_NO_PORT, IP_MULTICAST_IF, IP_MULTICAST_TTL, IP_MULTICAST_LOOP, IP_ADD_MEMBERSHIP, IP_DROP_MEMBERSHIP, IP_UNBLOCK_SOURCE, IP_BLOCK_SOURCE,
           IP_ADD_SOURCE_MEMBERSHIP, IP_DROP_SOURCE_MEMBERSHIP, IP_MSFILTER, MCAST_JOIN_GROUP, MCAST_LEAVE_GROUP, IP_MULTICAST_ALL, IP_UNICAST_IF), SOL_IP},
    {"setsockopt:2 getsockopt:2", number,
     NAMES(IPV6_ADDRFORM, IPV6_CHECKSUM, IPV6_UNICAST_HOPS, IPV6_MULTICAST_IF, IPV6_MULTICAST_HOPS, IPV6_MULTICAST_LOOP, IPV6_ADD_MEMBERSHIP, IPV6_DROP_MEMBERSHIP, IPV6_MTU_DISCOVER,
           IPV6_MTU, IPV6_RECVERR, IPV6_V6ONLY, IPV6_JOIN_ANYCAST, IPV6_LEAVE_ANYCAST, IPV6_RECVPKTINFO, IPV6_PKTINFO, IPV6_HOPOPTS, IPV6_RTHDR, IPV6_DSTOPTS, IPV6_DONTFRAG, IPV6_TCLASS,
           IPV6_MINHOPCOUNT, IPV6_TRANSPARENT, IPV6_UNICAST_IF, IPV6_FREEBIND), SOL_IPV6},
    {"shutdown:1", number, NAMES(SHUT_RD, SHUT_WR, SHUT_RDWR)},
    {"epoll_ctl:1", number, NAMES(EPOLL_CTL_ADD, EPOLL_CTL_DEL, EPOLL_CTL_MOD)},
    {"epoll_create1:0", flags, NAMES(EPOLL_CLOEXEC)},
    {"eventfd2:1", flags, NAMES(EFD_SEMAPHORE, EFD_CLOEXEC, EFD_NONBLOCK)},
    {"inotify_init1:0", flags, NAMES(IN_NONBLOCK, IN_CLOEXEC)},
    {"timerfd_create:1", flags, NAMES(TFD_CLOEXEC, TFD_NONBLOCK)},
    {"getrandom:2", flags, NAMES(GRND_NONBLOCK, GRND_RANDOM, GRND_INSECURE)},
    {"clock_gettime:0 clock_settime:0 clock_getres:0 clock_nanosleep:0 clock_adjtime:0 timer_create:0 timerfd_create:0", number,
     NAMES(CLOCK_REALTIME, CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID, CLOCK_THREAD_CPUTIME_ID, CLOCK_MONOTONIC_RAW, CLOCK_REALTIME_COARSE, CLOCK_MONOTONIC_COARSE, CLOCK_BOOTTIME,
           CLOCK_REALTIME_ALARM, CLOCK_BOOTTIME_ALARM, CLOCK_TAI)},
    {"kill:1 tkill:1 tgkill:2 rt_sigaction:0 rt_sigqueueinfo:1 rt_tgsigqueueinfo:2 pidfd_send_signal:1", number,
     NAMES(SIGHUP, SIGINT, SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE, SIGALRM, SIGTERM, SIGSTKFLT, SIGCHLD, SIGCONT, SIGSTOP,
           SIGTSTP, SIGTTIN, SIGTTOU, SIGURG, SIGXCPU, SIGXFSZ, SIGVTALRM, SIGPROF, SIGWINCH, SIGIO, SIGPWR, SIGSYS)},
    {"rt_sigprocmask:0", number, NAMES(SIG_BLOCK, SIG_UNBLOCK, SIG_SETMASK)},
    {"clone:0 unshare:0 setns:1", flags,
     NAMES(CLONE_VM, CLONE_FS, CLONE_FILES, CLONE_SIGHAND, CLONE_PIDFD, CLONE_PTRACE, CLONE_VFORK, CLONE_PARENT, CLONE_THREAD, CLONE_NEWNS, CLONE_SYSVSEM, CLONE_SETTLS,
           CLONE_PARENT_SETTID, CLONE_CHILD_CLEARTID, CLONE_UNTRACED, CLONE_CHILD_SETTID, CLONE_NEWCGROUP, CLONE_NEWUTS, CLONE_NEWIPC, CLONE_NEWUSER, CLONE_NEWPID, CLONE_NEWNET, CLONE_IO)},
    {"wait4:2 waitid:3", flags, NAMES(WNOHANG, WEXITED, WSTOPPED, WCONTINUED, WNOWAIT, __WCLONE, __WALL, __WNOTHREAD)},
    {"getrlimit:0 setrlimit:0 prlimit64:1", number,
     NAMES(RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_STACK, RLIMIT_CORE, RLIMIT_RSS, RLIMIT_NPROC, RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_AS, RLIMIT_LOCKS, RLIMIT_SIGPENDING,
           RLIMIT_MSGQUEUE, RLIMIT_NICE, RLIMIT_RTPRIO, RLIMIT_RTTIME)},
    {"waitid:0", number, NAMES(P_ALL, P_PID, P_PGID)},
    {"futex:1", static_cast<std::uint32_t>(~FUTEX_CLOCK_REALTIME),
     NAMES(FUTEX_WAIT, FUTEX_WAKE, FUTEX_REQUEUE, FUTEX_CMP_REQUEUE, FUTEX_WAKE_OP, FUTEX_LOCK_PI, FUTEX_UNLOCK_PI, FUTEX_TRYLOCK_PI, FUTEX_WAIT_BITSET, FUTEX_WAKE_BITSET, FUTEX_WAIT_REQUEUE_PI,
           FUTEX_CMP_REQUEUE_PI, FUTEX_WAIT_PRIVATE, FUTEX_WAKE_PRIVATE, FUTEX_CMP_REQUEUE_PRIVATE, FUTEX_WAKE_OP_PRIVATE, FUTEX_LOCK_PI_PRIVATE, FUTEX_UNLOCK_PI_PRIVATE,
           FUTEX_WAIT_BITSET_PRIVATE, FUTEX_WAKE_BITSET_PRIVATE)},
    {"futex:1", flags, NAMES(FUTEX_CLOCK_REALTIME)},
    {"msgctl:1 shmctl:1 semctl:2", number, NAMES(IPC_RMID, IPC_SET, IPC_STAT, IPC_INFO)},
    {"msgsnd:3 msgrcv:4", flags, NAMES(IPC_NOWAIT, MSG_NOERROR, MSG_EXCEPT, MSG_COPY)},
    {"seccomp:0", number, NAMES(SECCOMP_SET_MODE_STRICT, SECCOMP_SET_MODE_FILTER, SECCOMP_GET_ACTION_AVAIL, SECCOMP_GET_NOTIF_SIZES)},
    {"seccomp:1", flags, NAMES(SECCOMP_FILTER_FLAG_TSYNC, SECCOMP_FILTER_FLAG_LOG, SECCOMP_FILTER_FLAG_SPEC_ALLOW, SECCOMP_FILTER_FLAG_NEW_LISTENER, SECCOMP_FILTER_FLAG_TSYNC_ESRCH)},
    {"ptrace:0", number, NAMES(PTRACE_TRACEME, PTRACE_PEEKTEXT, PTRACE_PEEKDATA, PTRACE_POKETEXT, PTRACE_POKEDATA, PTRACE_CONT, PTRACE_KILL, PTRACE_SINGLESTEP, PTRACE_ATTACH, PTRACE_DETACH,
           PTRACE_SYSCALL, PTRACE_SETOPTIONS, PTRACE_GETSIGINFO, PTRACE_GETREGSET, PTRACE_SETREGSET, PTRACE_SEIZE, PTRACE_INTERRUPT, PTRACE_LISTEN)},
    {"prctl:0", number, NAMES(PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_KEEPCAPS, PR_SET_NAME, PR_GET_NAME, PR_SET_SECCOMP, PR_CAPBSET_READ, PR_CAPBSET_DROP, PR_SET_SECUREBITS, PR_SET_TIMERSLACK,
           PR_SET_MM, PR_SET_CHILD_SUBREAPER, PR_SET_NO_NEW_PRIVS, PR_SET_THP_DISABLE, PR_CAP_AMBIENT)},
    {"bpf:0", number, NAMES(BPF_MAP_CREATE, BPF_MAP_LOOKUP_ELEM, BPF_MAP_UPDATE_ELEM, BPF_MAP_DELETE_ELEM, BPF_MAP_GET_NEXT_KEY, BPF_PROG_LOAD, BPF_OBJ_PIN, BPF_OBJ_GET, BPF_PROG_ATTACH,
           BPF_PROG_DETACH, BPF_PROG_TEST_RUN, BPF_PROG_GET_NEXT_ID, BPF_MAP_GET_NEXT_ID, BPF_PROG_GET_FD_BY_ID, BPF_MAP_GET_FD_BY_ID, BPF_OBJ_GET_INFO_BY_FD, BPF_PROG_QUERY,
           BPF_RAW_TRACEPOINT_OPEN, BPF_BTF_LOAD, BPF_MAP_LOOKUP_AND_DELETE_ELEM, BPF_MAP_FREEZE, BPF_MAP_LOOKUP_BATCH, BPF_MAP_UPDATE_BATCH, BPF_MAP_DELETE_BATCH, BPF_LINK_CREATE)},
    {"ioctl:1", number, NAMES(TIOCSCTTY, TIOCGPGRP, TIOCSPGRP, TIOCGWINSZ, TIOCSWINSZ, TIOCNOTTY, TIOCGPTN, TIOCSPTLCK, FIONREAD, FIONBIO, FIOASYNC, FIOCLEX, SIOCADDRT, SIOCDELRT, SIOCGIFNAME, SIOCGIFCONF,
           SIOCGIFFLAGS, SIOCSIFFLAGS, SIOCGIFADDR, SIOCSIFADDR, SIOCSIFNETMASK, SIOCGIFMTU, SIOCSIFMTU, SIOCSIFNAME, SIOCSIFHWADDR, SIOCGIFHWADDR, SIOCGIFINDEX, SIOCSIFTXQLEN, BLKROSET,
           BLKROGET, BLKRRPART, BLKGETSIZE, BLKFLSBUF, BLKSSZGET)},
    {"getpriority:0 setpriority:0", number, NAMES(PRIO_PROCESS, PRIO_PGRP, PRIO_USER)},
    {"sched_setscheduler:1 sched_get_priority_max:0 sched_get_priority_min:0", 0xff, NAMES(SCHED_OTHER, SCHED_FIFO, SCHED_RR, SCHED_BATCH, SCHED_IDLE, SCHED_DEADLINE)},
  };
  return all;
}
// clang-format on

}  // namespace

std::string name_of_constant(std::string_view system_call, std::size_t argument, std::uint64_t value,
                             std::optional<std::uint64_t> previous) {
  const std::string wanted = fmt::format("{}:{}", system_call, argument);
  // An `int` has come with its sign extended.
  std::uint64_t rest =
      std::cmp_equal(sign_extend(value, 32), static_cast<std::int64_t>(value)) ? value & number : value;
  std::vector<std::string> shown;
  for (const Field& field : fields()) {
    if (!contains(field.arguments, wanted) || std::ranges::count(split(field.arguments), wanted) == 0) continue;
    if (field.previous && (!previous || (*previous & number) != *field.previous)) continue;
    const std::vector<std::string_view> names = split(field.names.list, ", ");
    for (std::size_t index = 0; index < names.size(); ++index) {
      const std::uint64_t bits = static_cast<std::uint64_t>(field.names.values[index]) & number;
      const bool matches = field.mask != flags ? (rest & field.mask) == bits
                           : bits != 0         ? (rest & bits) == bits
                                               : value == 0;
      if (!matches) continue;
      shown.emplace_back(names[index]);
      rest &= ~bits;
      if (field.mask != flags) break;
    }
  }
  if (!shown.empty() && rest != 0) shown.push_back(fmt::format("{:#x}", rest));
  return join(shown, "|");
}

}  // namespace probeline
