// System calls that fail for known reasons. `failing_calls NAME` runs the cases of the kernel's function NAME.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cases.h"

enum { closed = 99, page = 4096 };
static int reader, writer, folder, pipe_ends[2];
static char buffer[8];

// fs/file.c
void in_ksys_dup3(void) {
  FAILS(EINVAL, dup3(1, 50, 1));      // at: flags & ~O_CLOEXEC
  FAILS(EINVAL, dup3(1, 1, 0));       // at: oldfd == newfd
  FAILS(EBADF, dup3(1, 1 << 30, 0));  // at: newfd >= rlimit
  FAILS(EBADF, dup3(closed, 50, 0));  // at: = files_lookup_fd_locked( .. unlikely(!file)
}

// fs/read_write.c
void in_vfs_read(void) {
  char* volatile outside = (char*)-page;
  FAILS(EBADF, read(writer, buffer, 1));    // at: & FMODE_READ
  FAILS(EFAULT, read(reader, outside, 1));  // at: !access_ok
}

// fs/read_write.c
void in_ksys_lseek(void) {
  FAILS(EBADF, lseek(closed, 0, SEEK_SET));  // at: if (!fd_file(f)) or if (!f.file)
  FAILS(EINVAL, lseek(reader, 0, 77));       // at: whence <= SEEK_MAX
}

// fs/open.c
void in_vfs_fallocate(void) {
  FAILS(EINVAL, fallocate(writer, 0, 0, 0));            // at: len <= 0
  FAILS(EOPNOTSUPP, fallocate(writer, 1 << 20, 0, 1));  // at: if (mode & ~
  FAILS(EBADF, fallocate(reader, 0, 0, 1));             // at: & FMODE_WRITE
  FAILS(ESPIPE, fallocate(pipe_ends[1], 0, 0, 1));      // at: S_ISFIFO
  FAILS(EFBIG, fallocate(writer, 0, 1L << 62, 1));      // at: s_maxbytes
}

// fs/open.c
void in_do_faccessat(void) {
  FAILS(EINVAL, syscall(SYS_faccessat2, folder, "file", 64, 0));    // at: mode & ~S_IRWXO
  FAILS(EINVAL, syscall(SYS_faccessat2, folder, "file", 0, 1));     // at: flags & ~(AT_EACCESS
  FAILS(ENOENT, syscall(SYS_faccessat2, folder, "none", 0, 0));     // from user_path_at at: = user_path_at(
  FAILS(EACCES, syscall(SYS_faccessat2, folder, "file", X_OK, 0));  // from inode_permission at: = inode_permission(
}

// fs/eventfd.c
void in_eventfd_write(void) {
  const int counter = eventfd(2, EFD_NONBLOCK);
  const uint64_t largest = UINT64_MAX, large = UINT64_MAX - 1;
  FAILS(EINVAL, write(counter, &large, 4));          // at: if (count
  FAILS(EFAULT, syscall(SYS_write, counter, 8, 8));  // at: copy_from_user
  FAILS(EINVAL, write(counter, &largest, 8));        // at: ucnt == ULLONG_MAX
  FAILS(EAGAIN, write(counter, &large, 8));          // at: O_NONBLOCK
}

// fs/signalfd.c
void in_do_signalfd4(void) {
  const sigset_t none = {0};
  FAILS(EINVAL, signalfd(-1, &none, 1));      // at: flags & ~(SFD_CLOEXEC
  FAILS(EBADF, signalfd(closed, &none, 0));   // at: fd_empty(f) or if (!f.file)
  FAILS(EINVAL, signalfd(reader, &none, 0));  // at: != &signalfd_fops
}

// fs/eventpoll.c
void in_do_epoll_ctl(void) {
  const int set = epoll_create1(0), end = pipe_ends[0];
  struct epoll_event plain = {EPOLLIN}, exclusive = {EPOLLIN | EPOLLEXCLUSIVE};
  FAILS(EBADF, epoll_ctl(closed, EPOLL_CTL_ADD, end, &plain));    // at: fd_empty(f) or if (!f.file)
  FAILS(EBADF, epoll_ctl(set, EPOLL_CTL_ADD, closed, &plain));    // at: fd_empty(tf) or if (!tf.file)
  FAILS(EPERM, epoll_ctl(set, EPOLL_CTL_ADD, reader, &plain));    // at: !file_can_poll
  FAILS(EINVAL, epoll_ctl(set, EPOLL_CTL_ADD, set, &plain));      // at: !is_file_epoll
  FAILS(EINVAL, epoll_ctl(set, EPOLL_CTL_MOD, end, &exclusive));  // at: op == EPOLL_CTL_MOD
  FAILS(ENOENT, epoll_ctl(set, EPOLL_CTL_DEL, end, &plain));      // at: if (epi) {
  epoll_ctl(set, EPOLL_CTL_ADD, end, &plain);
  FAILS(EEXIST, epoll_ctl(set, EPOLL_CTL_ADD, end, &plain));  // at: if (!epi) {
}

// fs/namei.c
void in_do_renameat2(void) {
  const unsigned both = RENAME_NOREPLACE | RENAME_EXCHANGE;
  FAILS(EINVAL, renameat2(folder, "file", folder, "new", 64));                 // at: flags & ~(RENAME_NOREPLACE
  FAILS(EINVAL, renameat2(folder, "file", folder, "new", both));               // at: if ((flags & (RENAME_NOREPLACE
  FAILS(EXDEV, renameat2(folder, "file", folder, "/proc/new", 0));             // at: old_path.mnt != new_path.mnt
  FAILS(EBUSY, renameat2(folder, ".", folder, "new", 0));                      // at: old_type != LAST_NORM
  FAILS(ENOENT, renameat2(folder, "none", folder, "new", 0));                  // at: d_is_negative(old_dentry)
  FAILS(EEXIST, renameat2(folder, "file", folder, "file", RENAME_NOREPLACE));  // at: d_is_positive(new_dentry)
  FAILS(ENOTDIR, renameat2(folder, "file/", folder, "new", 0));                // at: old_last.name[old_last.len]
}

// kernel/sys.c
void in_do_prlimit(void) {
  const struct rlimit crossed = {2, 1}, huge = {1, 1L << 40};
  FAILS(EINVAL, syscall(SYS_prlimit64, 0, 99, &huge, 0));  // at: resource >= RLIM_NLIMITS
  FAILS(EINVAL, setrlimit(RLIMIT_CORE, &crossed));         // at: rlim_cur > new_rlim->rlim_max
  FAILS(EPERM, setrlimit(RLIMIT_NOFILE, &huge));           // at: resource == RLIMIT_NOFILE
}

// kernel/signal.c
void in_do_sigaction(void) {
  const long action[4] = {0};
  FAILS(EINVAL, syscall(SYS_rt_sigaction, SIGKILL, action, 0, 8));  // at: sig_kernel_only
}

// mm/mprotect.c
void in_do_mprotect_pkey(void) {
  char* const shared = mmap(0, page, PROT_READ, MAP_SHARED, reader, 0);
  FAILS(EINVAL, mprotect(shared, page, PROT_GROWSDOWN | PROT_GROWSUP));  // at: if (grows ==
  FAILS(EINVAL, mprotect(shared + 1, page, PROT_READ));                  // at: start & ~PAGE_MASK
  FAILS(ENOMEM, mprotect(shared, -page, PROT_READ));                     // at: end <= start
  FAILS(EINVAL, mprotect(shared, page, 1 << 12));                        // at: !arch_validate_prot
  FAILS(EINVAL, mprotect(shared, page, PROT_GROWSDOWN));                 // at: & VM_GROWSDOWN
  FAILS(EACCES, mprotect(shared, page, PROT_WRITE));                     // at: newflags >> 4
}

// mm/madvise.c
void in_do_madvise(void) {
  FAILS(EINVAL, madvise((void*)page, page, 77));            // at: !madvise_behavior_valid
  FAILS(EINVAL, madvise((void*)1, page, MADV_NORMAL));      // at: !PAGE_ALIGNED
  FAILS(EINVAL, madvise((void*)page, -1, MADV_NORMAL));     // at: len_in && !len
  FAILS(EINVAL, madvise((void*)page, -page, MADV_NORMAL));  // at: end < start
}

// net/socket.c
void in___sock_create(void) {
  FAILS(EAFNOSUPPORT, socket(1000, SOCK_STREAM, 0));                  // at: family >= NPROTO
  FAILS(EINVAL, socket(AF_INET, 15, 0));                              // at: type >= SOCK_MAX
  FAILS(EPROTONOSUPPORT, socket(AF_INET, SOCK_STREAM, IPPROTO_UDP));  // from a pointer at: pf->create(
}

// net/ipv4/af_inet.c
void in_inet_shutdown(void) {
  const int unconnected = socket(AF_INET, SOCK_STREAM, 0);
  FAILS(EINVAL, shutdown(unconnected, 7));          // at: how & ~SHUTDOWN_MASK
  FAILS(ENOTCONN, shutdown(unconnected, SHUT_RD));  // at: switch (sk->sk_state)
}

static int tunnel;

static int set_interface(const char* name, short flags) {
  tunnel = open("/dev/net/tun", O_RDWR);
  struct ifreq request = {.ifr_flags = flags};
  strcpy(request.ifr_name, name);
  return ioctl(tunnel, TUNSETIFF, &request);
}

// tun_set_iff@drivers/net/tun.c
void in___tun_chr_ioctl(void) {
  FAILS(EINVAL, set_interface("new", IFF_TUN | IFF_NAPI_FRAGS));  // at: !(ifr->ifr_flags & IFF_NAPI)
  FAILS(EBUSY, set_interface("lo", IFF_TUN | IFF_TUN_EXCL));      // at: & IFF_TUN_EXCL
  FAILS(EINVAL, set_interface("lo", IFF_TAP));                    // at: == &tap_netdev_ops
  FAILS(EINVAL, set_interface("new", 0));                         // at: } else if (ifr->ifr_flags & IFF_TAP)
}

// drivers/net/tun.c
void in_tun_chr_write_iter(void) {
  set_interface("new", 0);
  FAILS(EBADFD, write(tunnel, buffer, 1));  // at: = tun_get( .. if (!tun)
  set_interface("new", IFF_TUN);
  FAILS(EINVAL, write(tunnel, buffer, 1));  // from tun_get_user at: = tun_get_user(
}

// The second set. It was chosen before any run, and first run after the analysis had been fitted to the cases above.

// fs/open.c
void in_vfs_truncate(void) {
  FAILS(EISDIR, truncate(".", 0));          // at: S_ISDIR
  FAILS(EINVAL, truncate("/dev/null", 0));  // at: !S_ISREG
}

// fs/namei.c
void in_do_rmdir(void) {
  FAILS(ENOTEMPTY, rmdir(".."));  // at: switch (type)
  FAILS(EINVAL, rmdir("."));      // at: switch (type)
  FAILS(ENOENT, rmdir("none"));   // at: !dentry->d_inode
  FAILS(ENOTDIR, rmdir("file"));  // from vfs_rmdir at: = vfs_rmdir(
}

// fs/namei.c
void in_do_linkat(void) {
  FAILS(EINVAL, linkat(folder, "file", folder, "new", 1));  // at: flags & ~(AT_SYMLINK_FOLLOW
  FAILS(EEXIST, link("file", "file"));                      // from filename_create at: = filename_create(
  FAILS(EXDEV, link("/proc/version", "new"));               // at: old_path.mnt != new_path.mnt
}

// fs/namei.c
void in_do_unlinkat(void) {
  FAILS(EISDIR, unlink("."));       // at: type != LAST_NORM
  FAILS(ENOTDIR, unlink("file/"));  // at: d_is_dir(dentry)
}

// fs/sync.c
void in_sync_file_range(void) {
  FAILS(EINVAL, sync_file_range(writer, 0, 1, 64));       // at: flags & ~VALID_FLAGS
  FAILS(EINVAL, sync_file_range(writer, -1, 2, 0));       // at: (s64)offset < 0
  FAILS(EINVAL, sync_file_range(writer, 1, -2, 0));       // at: (s64)endbyte < 0
  FAILS(EINVAL, sync_file_range(writer, 2, -1, 0));       // at: endbyte < offset
  FAILS(ESPIPE, sync_file_range(pipe_ends[1], 0, 1, 0));  // at: !S_ISREG
}

// fs/splice.c
void in_do_tee(void) {
  FAILS(EBADF, tee(writer, writer, 1, 0));   // at: & FMODE_READ
  FAILS(EINVAL, tee(reader, writer, 1, 0));  // at: ipipe != opipe
}

// ipc/msg.c
void in_do_msgsnd(void) {
  const long typed[2] = {1}, untyped[2] = {0};
  FAILS(EINVAL, msgsnd(-1, typed, 1, 0));   // at: msqid < 0
  FAILS(EINVAL, msgsnd(0, untyped, 1, 0));  // at: mtype < 1
  FAILS(EINVAL, msgsnd(77, typed, 1, 0));   // from ipc_obtain_object_check at: = msq_obtain_object_check(
}

// net/unix/af_unix.c
void in_unix_listen(void) {
  FAILS(EINVAL, listen(socket(AF_UNIX, SOCK_STREAM, 0), 1));  // at: u->addr
}

// net/unix/af_unix.c
void in_unix_create(void) {
  FAILS(EPROTONOSUPPORT, socket(AF_UNIX, SOCK_STREAM, 9));  // at: protocol != PF_UNIX
  FAILS(ESOCKTNOSUPPORT, socket(AF_UNIX, SOCK_RDM, 0));     // at: switch (sock->type)
}

// net/socket.c
void in_move_addr_to_kernel(void) {
  const int unbound = socket(AF_UNIX, SOCK_STREAM, 0);
  FAILS(EINVAL, syscall(SYS_bind, unbound, buffer, 999));  // at: ulen < 0
  FAILS(EFAULT, syscall(SYS_bind, unbound, 8, 16));        // at: copy_from_user
}

int main(int count, char** words) {
  folder = open(".", O_RDONLY);
  writer = open("file", O_WRONLY | O_CREAT, 0600);
  reader = open("file", O_RDONLY);
  if (reader < 0 || pipe(pipe_ends) != 0) return 2;
  for (int index = 1; index < count; ++index) {
    char name[64];
    snprintf(name, sizeof name, "in_%s", words[index]);
    void (*cases)(void) = dlsym(RTLD_DEFAULT, name);
    if (!cases) return 2;
    cases();
  }
}
