// The state that seeds and mutations are made from.
#include "seed.h"

#include <ftw.h>
#include <grp.h>
#include <linux/fs.h>
#include <net/if.h>
#include <pthread.h>
#include <sys/eventfd.h>

char buffer[16 * PAGE] __attribute__((aligned(PAGE)));

static const char disk_folder[] = "/failures-on-disk";

static void furnish_folder(void) {
  new_file("file");
  new_folder("folder");
  must(symlink("file", "link"));
}

// The namespaces keep what a case does from the guest and from the next case.
void enter_scratch_folder(void) {
  must(unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS));
  must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
  must(mount("none", "/root", "tmpfs", 0, "size=16m,mode=777"));
  must(chdir("/root"));
  umask(0);
  furnish_folder();
  // A mutation that makes a descriptor 0 or 1 must not reach the runner's input and output.
  int fd = opened("standard", O_RDWR | O_CREAT);
  must(dup2(fd, STDIN_FILENO));
  must(dup2(fd, STDOUT_FILENO));
  must(close_range(STDERR_FILENO + 1, ~0U, 0));
}

// The guest's root is ext4, which has much that tmpfs lacks.
void enter_disk_folder(void) {
  must(mkdir(disk_folder, 0777));
  must(chdir(disk_folder));
  furnish_folder();
}

static int clear_attributes(const char* path, const struct stat* status, int type, struct FTW* walk) {
  if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode)) return 0;
  int fd = open(path, O_RDONLY), attributes = 0;
  ioctl(fd, FS_IOC_GETFLAGS, &attributes);
  if (attributes & (FS_IMMUTABLE_FL | FS_APPEND_FL)) {
    ioctl(fd, FS_IOC_SETFLAGS, INT(attributes & ~(FS_IMMUTABLE_FL | FS_APPEND_FL)));
  }
  return close(fd);
}

static int remove_entry(const char* path, const struct stat* status, int type, struct FTW* walk) {
  return remove(path);
}

void remove_disk_folder(void) {
  if (access(disk_folder, F_OK) != 0) return;
  nftw(disk_folder, clear_attributes, 8, FTW_PHYS);
  nftw(disk_folder, remove_entry, 8, FTW_PHYS | FTW_DEPTH);
}

void become_user(void) {
  if (getuid() == USER) return;
  must(syscall(SYS_setgroups, 0, NULL));
  must(syscall(SYS_setresgid, USER, USER, USER));
  must(syscall(SYS_setresuid, USER, USER, USER));
}

void set_limit(int resource, long value) { must(setrlimit(resource, &(struct rlimit){value, value})); }

void write_text(const char* path, const char* text) {
  int fd = opened(path, O_WRONLY | O_CREAT | O_TRUNC);
  must(write(fd, text, strlen(text)));
  close(fd);
}

const char* new_file(const char* path) {
  write_text(path, long_text(2 * PAGE));
  return path;
}

const char* new_folder(const char* path) {
  must(mkdir(path, 0755));
  return path;
}

const char* new_mount(const char* path) {
  must(mount("none", new_folder(path), "tmpfs", 0, "size=1m"));
  return path;
}

// The folder "view" shows the current one through a read-only mount.
const char* read_only_view(void) {
  must(mount(".", new_folder("view"), NULL, MS_BIND, NULL));
  must(mount(NULL, "view", NULL, MS_REMOUNT | MS_BIND | MS_RDONLY, NULL));
  return "view";
}

const char* long_text(int length) { return memset(calloc(length + 1, 1), 'x', length); }

const char* path_of(int fd) {
  char* path;
  must(asprintf(&path, "/proc/self/fd/%d", fd));
  return path;
}

int opened(const char* path, int flags) { return must(open(path, flags, 0644)); }
int file(void) { return opened("file", O_RDWR); }
int folder(void) { return opened(".", O_RDONLY | O_DIRECTORY); }

int disk_file(void) {
  int fd = opened("/", O_RDWR | O_TMPFILE);
  must(pwrite(fd, buffer, 4 * PAGE, 0));
  return fd;
}

int with_attribute(int fd, int attribute) {
  int attributes;
  must(ioctl(fd, FS_IOC_GETFLAGS, &attributes));
  must(ioctl(fd, FS_IOC_SETFLAGS, INT(attributes | attribute)));
  return fd;
}

int sealed_file(int seals) {
  int fd = must(memfd_create("sealed", MFD_ALLOW_SEALING));
  must(ftruncate(fd, 2 * PAGE));
  must(fcntl(fd, F_ADD_SEALS, seals));
  return fd;
}

// The pipe holds a few bytes. Its other end has the next number.
int pipe_reader(void) {
  int ends[2];
  must(pipe2(ends, O_NONBLOCK));
  must(write(ends[1], buffer, 64));
  return ends[0];
}

int pipe_writer(void) { return pipe_reader() + 1; }
int event(void) { return must(eventfd(1, EFD_NONBLOCK)); }
int socket_of(int family, int type) { return must(socket(family, type | SOCK_NONBLOCK, 0)); }

int unix_pair(int type, int* peer) {
  int ends[2];
  must(socketpair(AF_UNIX, type | SOCK_NONBLOCK, 0, ends));
  if (peer) *peer = ends[1];
  return ends[0];
}

// Mappings lie far from the program's own and from each other, so that a longer range runs into a hole.
static void* free_address(void) {
  static char* next = (char*)0x6000000000;
  return next += 1 << 24;
}

char* pages(int count) {
  return (char*)must(mmap(free_address(), count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

char* file_pages(int fd, int protection, int flags) {
  return (char*)must(mmap(free_address(), 2 * PAGE, protection, flags, fd, 0));
}

// The new network has a loopback device that is up, and no other route.
void own_network(void) {
  static bool has_one;
  if (has_one) return;
  has_one = true;
  must(unshare(CLONE_NEWNET));
  int fd = socket_of(AF_INET, SOCK_DGRAM);
  must(ioctl(fd, SIOCSIFFLAGS, &(struct ifreq){.ifr_name = "lo", .ifr_flags = IFF_UP}));
  close(fd);
}

_Noreturn static void* sleep_forever(void* ready) {
  int tid = gettid();
  must(write(*(int*)ready, &tid, sizeof tid));
  for (;;) pause();
}

// The task gets time to fall asleep, so that it does not run during the marked call.
static int await_task(int ends[2]) {
  int tid;
  must(read(ends[0], &tid, sizeof tid));
  usleep(2000);
  close(ends[0]);
  close(ends[1]);
  return tid;
}

int sleeper(void) {
  int ends[2];
  must(pipe(ends));
  int pid = must(fork());
  if (pid == 0) sleep_forever(&ends[1]);
  end_after_case(pid);
  return await_task(ends);
}

int other_thread(void) {
  int ends[2];
  pthread_t thread;
  must(pipe(ends));
  must(-pthread_create(&thread, NULL, sleep_forever, &ends[1]));
  return await_task(ends);
}

int zombie(void) {
  int pid = must(fork());
  if (pid == 0) _exit(0);
  must(waitid(P_PID, pid, &(siginfo_t){}, WEXITED | WNOWAIT));
  return pid;
}

int pidfd_of(int pid) { return must(syscall(SYS_pidfd_open, pid, 0)); }
