// Does what its arguments say, step by step, and exits with 1 at the first step that fails. It plays the victims, the
// culprits and the innocent in tests/guest/incidents.sh, waits.sh and stuck.sh. Most steps work on the descriptor that
// was opened last.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char** rest;
static int fd = -1;
static char* mapping;
static char buffer[1 << 16];

static const char* word(void) {
  if (*rest == NULL) exit(2);
  return *rest++;
}

static long number(void) { return strtol(word(), NULL, 0); }

// The place of the next word among some that have spaces around them.
static int choice(const char* words) {
  char wanted[32];
  snprintf(wanted, sizeof wanted, " %s ", word());
  const char* found = strstr(words, wanted);
  if (found == NULL) exit(2);
  int place = 0;
  for (; words < found; ++words) place += *words == ' ';
  return place;
}

// It takes an address and a port, or the name of a local socket.
static long with_address(long call) {
  const char* name = word();
  if (name[0] == '@' || name[0] == '/') {
    struct sockaddr_un local = {AF_UNIX};
    snprintf(local.sun_path, sizeof local.sun_path, "%s", name);
    if (name[0] == '@') local.sun_path[0] = 0;
    return syscall(call, fd, &local, offsetof(struct sockaddr_un, sun_path) + strlen(name));
  }
  struct sockaddr_in four = {AF_INET, htons(number())};
  struct sockaddr_in6 six = {AF_INET6, four.sin_port};
  if (inet_pton(AF_INET, name, &four.sin_addr) == 1) return syscall(call, fd, &four, sizeof four);
  inet_pton(AF_INET6, name, &six.sin6_addr);
  return syscall(call, fd, &six, sizeof six);
}

static long open_socket(void) {
  const int kind = choice(" tcp udp tcp6 udp6 unix raw ");
  const int families[] = {AF_INET, AF_INET, AF_INET6, AF_INET6, AF_UNIX, AF_INET};
  const int types[] = {SOCK_STREAM, SOCK_DGRAM, SOCK_STREAM, SOCK_DGRAM, SOCK_STREAM, SOCK_RAW};
  return fd = socket(families[kind], types[kind], types[kind] == SOCK_RAW ? IPPROTO_ICMP : 0);
}

static long open_file(void) {
  const int flags[] = {O_RDONLY, O_WRONLY, O_RDWR | O_CREAT, O_RDONLY | O_EXCL, O_WRONLY | O_NONBLOCK};
  const char* path = word();
  return fd = open(path, flags[choice(" read write create exclusive nonblocking ")], 0666);
}

static long set_option(int level, int name, int value) { return setsockopt(fd, level, name, &value, sizeof value); }

static long lock(int command) {
  struct flock range = {.l_type = choice(" read write ") ? F_WRLCK : F_RDLCK};
  range.l_start = number();
  range.l_len = number();
  return fcntl(fd, command, &range);
}

static long set_limit(void) {
  const int resource = choice(" cpu fsize data stack core rss nproc nofile memlock as locks sigpending msgqueue ");
  const rlim_t value = number();
  return setrlimit(resource, &(struct rlimit){value, value});
}

static long deny_chdir(void) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_chdir, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | number()), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code});
}

static long enter_landlock(void) {
  const struct landlock_ruleset_attr all = {LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_MAKE_DIR};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  return syscall(SYS_landlock_restrict_self, syscall(SYS_landlock_create_ruleset, &all, sizeof all, 0), 0);
}

static long write_to(const char* path, const char* text) {
  const int file = open(path, O_WRONLY);
  const long written = write(file, text, strlen(text));
  close(file);
  return written;
}

// The child lives as long as this process does.
static long start_child(void) {
  static int ends[2];
  if (ends[1] == 0) pipe(ends);
  const pid_t child = fork();
  if (child != 0) return child;
  close(ends[1]);
  _exit(read(ends[0], buffer, 1));
}

static long map(int protection, int flags, int file) {
  mapping = mmap(NULL, number(), protection, flags, file, 0);
  return mapping == MAP_FAILED ? -1 : 0;
}

static long use_memory(void) {
  for (long megabytes = number(); megabytes > 0; --megabytes)
    mmap(NULL, 1 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  return 0;
}

// One request on the descriptor, whose result is that of its completion.
static long submit(void) {
  const int operations[] = {IORING_OP_READ, IORING_OP_WRITE, IORING_OP_FSYNC};
  struct io_uring_params layout = {0};
  const int ring = syscall(SYS_io_uring_setup, 1, &layout);
  char* queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
  struct io_uring_sqe* request = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
  *request = (struct io_uring_sqe){.opcode = operations[choice(" read write fsync ")], .fd = fd, .user_data = 77};
  if (request->opcode != IORING_OP_FSYNC) {
    request->addr = (unsigned long)buffer;
    request->len = 16;
  }
  ++*(volatile unsigned*)(queues + layout.sq_off.tail);
  syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
  errno = -((volatile struct io_uring_cqe*)(queues + layout.cq_off.cqes))->res;
  return errno > 0 ? -1 : 0;
}

static long send_message(void) {
  *(long*)buffer = 1;
  return msgsnd(msgget(IPC_PRIVATE, 0600), buffer, number(), 0);
}

static __attribute__((noinline)) long spin(long milliseconds) {
  struct timespec start, now;
  clock_gettime(CLOCK_MONOTONIC, &start);
  do {
    for (volatile int count = 0; count < 500000; ++count) continue;
    clock_gettime(CLOCK_MONOTONIC, &now);
  } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < milliseconds);
  return 0;
}

static pthread_mutex_t mutexes[2];

// A thread takes one mutex, sleeps, and then lets go of it or takes another.
struct plan {
  const char* name;
  int mutex, milliseconds, next_mutex;
  volatile pid_t tid;
};

static void* follow_plan(void* argument) {
  struct plan* plan = argument;
  prctl(PR_SET_NAME, plan->name);
  plan->tid = gettid();
  pthread_mutex_lock(&mutexes[plan->mutex]);
  usleep(1000 * plan->milliseconds);
  (plan->next_mutex == plan->mutex ? pthread_mutex_unlock : pthread_mutex_lock)(&mutexes[plan->next_mutex]);
  return (void*)(long)pause();
}

static bool make_mutexes(void) {
  const bool inherits = choice(" plain inheriting ");
  pthread_mutexattr_t kind;
  pthread_mutexattr_init(&kind);
  pthread_mutexattr_setprotocol(&kind, inherits ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
  for (int index = 0; index < 2; ++index) pthread_mutex_init(&mutexes[index], &kind);
  return inherits;
}

static void start_threads(struct plan plans[2]) {
  for (int index = 0; index < 2; ++index) {
    pthread_create(&(pthread_t){0}, NULL, follow_plan, &plans[index]);
    do usleep(100000);
    while (plans[index].tid == 0);
  }
}

// This thread comes last in the queue for a mutex.
static long wait_behind_threads(void) {
  static struct plan plans[] = {{"first", 0, 900, 0}, {"second", 0, 500, 0}};
  make_mutexes();
  start_threads(plans);
  pthread_mutex_lock(&mutexes[0]);
  return usleep(500000);
}

// The kernel refuses to close a circle of mutexes that inherit priorities. Of those, the first thread just keeps its
// own.
static long deadlock(void) {
  static struct plan plans[] = {{"one", 0, 600, 1}, {"other", 1, 0, 0}};
  if (make_mutexes()) plans[0].milliseconds = 999000;
  start_threads(plans);
  usleep(700000);
  return dprintf(creat("deadlock.log", 0644), "%d %d\n", plans[0].tid, plans[1].tid);
}

static long take_step(const char* step);

// The next step is done until it fails, or so many times.
static long repeat(void) {
  long count = number(), result = 0;
  const char* step = word();
  for (char** arguments = rest; count > 0 && result >= 0; --count) {
    rest = arguments;
    result = take_step(step);
  }
  return result;
}

#define STEP(name, ...) \
  if (strcmp(step, name) == 0) return (__VA_ARGS__)

static long take_step(const char* step) {
  long first;
  const char* text;
  int ends[2];
  STEP("name", prctl(PR_SET_NAME, word()));
  STEP("user", first = number(), setgid(first), setuid(first));
  STEP("unshare", unshare((int[]){CLONE_NEWUSER, CLONE_NEWNET, CLONE_NEWNS}[choice(" user net mount ")]));
  STEP("tell", text = word(), write_to(text, word()));
  STEP("limit", set_limit());
  STEP("deny-chdir", deny_chdir());
  STEP("landlock", enter_landlock());
  STEP("socket", open_socket());
  STEP("reuse", set_option(SOL_SOCKET, SO_REUSEADDR, 1));
  STEP("small-buffer", set_option(SOL_SOCKET, SO_RCVBUF, 1));
  STEP("give-up-soon", set_option(IPPROTO_TCP, 18 /* TCP_USER_TIMEOUT */, 200));
  STEP("bind", with_address(SYS_bind));
  STEP("connect", with_address(SYS_connect));
  STEP("listen", listen(fd, 8));
  STEP("accept", fd = accept(fd, NULL, NULL));
  STEP("reset", setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger)), close(fd));
  STEP("open", open_file());
  STEP("broken-pipe", pipe(ends), fd = ends[1], close(ends[0]));
  STEP("read", read(fd, buffer, number()));
  STEP("write", write(fd, buffer, number()));
  STEP("fsync", fsync(fd));
  STEP("truncate", ftruncate(fd, number()));
  STEP("dup", dup(fd));
  STEP("close", close(fd));
  STEP("flock", flock(fd, (choice(" shared exclusive ") ? LOCK_EX : LOCK_SH) | LOCK_NB));
  STEP("lock", lock(F_SETLK));
  STEP("wait-flock", flock(fd, LOCK_EX));
  STEP("wait-lock", lock(F_SETLKW));
  STEP("kernel", write_to("/proc/probeline_waits", word()));
  STEP("spin", spin(number()));
  STEP("threads", wait_behind_threads());
  STEP("deadlock", deadlock());
  STEP("open-file-lock", lock(F_OFD_SETLK));
  STEP("lease", fcntl(fd, F_SETLEASE, F_RDLCK));
  STEP("ignore", signal(number(), SIG_IGN), 0);
  STEP("chdir", chdir(word()));
  STEP("chroot", chroot(word()));
  STEP("mkdir", mkdir(word(), 0755));
  STEP("umount", umount(word()));
  STEP("exec", text = word(), execl(text, text, NULL));
  STEP("map", map(PROT_READ, MAP_SHARED, fd));
  STEP("map-memory", map(PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1));
  STEP("mlock", mlock(mapping, number()));
  STEP("load", ((volatile char*)mapping)[number()]);
  STEP("store", ((volatile char*)mapping)[number()] = 0);
  STEP("use-memory", use_memory());
  STEP("fork", start_child());
  STEP("nice", setpriority(PRIO_PROCESS, 0, number()));
  STEP("kill", first = number(), kill(first, number()));
  STEP("message", send_message());
  STEP("ring", submit());
  STEP("sleep", usleep(1000 * number()));
  STEP("repeat", repeat());
  STEP("try", take_step(word()), 0);
  STEP("ready", puts("ready"), fflush(stdout));
  STEP("hold", puts("ready"), fflush(stdout), ({
         for (;;) pause();
       }),
       0);
  exit(2);
}

int main(int count, char** arguments) {
  for (rest = arguments + (count > 0); *rest != NULL;) {
    const char* step = word();
    if (take_step(step) >= 0) continue;
    perror(step);
    return 1;
  }
}
