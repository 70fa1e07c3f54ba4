// usage: mix SEED CALLS PROGRAM_32
//
// Makes a seeded mix of system calls that succeed, fail, are interrupted, restarted or denied, or never return, in
// threads and processes. The file `mix.log` gets a line for each failure that the program sees: TID NAME ERROR.
// One process is left behind in a read, and `mix.pending` gets its id.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "scenes.h"

enum { denied_descriptor = 999, threads = 3, processes = 2 };

struct Failure {
  int tid, error;
  const char* name;
};

// It is shared with the processes, some of which are killed.
static struct {
  atomic_int calls, failures;
  struct Failure log[100000];
} * book;

static int wanted_calls;

static long noted(const char* name, long result) {
  ++book->calls;
  if (result < 0) book->log[book->failures++] = (struct Failure){gettid(), errno, name};
  return result;
}

static long read_byte(int descriptor) {
  char byte;
  return noted("read", read(descriptor, &byte, 1));
}

static __thread int ends[2];
static __thread sigjmp_buf escape;
static __thread enum { nothing, feed, unblock, fail_too, jump, leave } task_of_handler;

static void on_signal(int number) {
  const int error = errno, task = task_of_handler;
  (void)number;
  task_of_handler = nothing;
  if (task == feed) write(ends[1], "x", 1);
  if (task == unblock) fcntl(ends[0], F_SETFL, O_NONBLOCK);
  if (task == fail_too) read_byte(-1);
  if (task == jump) siglongjmp(escape, 1);
  if (task == leave) _exit(0);
  errno = error;
}

// SIGUSR1 interrupts a call, and SIGUSR2 has it restarted. The signal comes again and again, in case it was early.
static void with_signals(int signal, int task, void (*block)(void)) {
  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signal, ._sigev_un._tid = gettid()};
  const struct itimerspec times = {.it_interval = {0, 50000000}, .it_value = {0, 4000000}};
  require(pipe(ends) == 0 && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0, "a timer");
  task_of_handler = task;
  if (sigsetjmp(escape, 1) == 0) {
    timer_settime(timer, 0, &times, NULL);
    block();
  }
  timer_delete(timer);
  close(ends[0]);
  close(ends[1]);
}

static void block_in_read(void) { read_byte(ends[0]); }

static void block_in_sleep(void) {
  const struct timespec hour = {3600, 0};
  noted("nanosleep", syscall(SYS_nanosleep, &hour, NULL));
}

static void block_in_epoll(void) {
  struct epoll_event event;
  const int set = epoll_create1(0);
  noted("epoll_pwait", epoll_pwait(set, &event, 1, -1, NULL));
  close(set);
}

static void* block_for_good(void* block) {
  require(pipe(ends) == 0, "a pipe");
  ((void (*)(void))block)();
  return NULL;
}

// A new process blocks, and then it is killed, exits in a handler or in another thread, or is stopped for a moment.
static void disturb_process(unsigned way) {
  const int pid = fork();
  if (pid == 0 && way == 0) with_signals(SIGUSR1, leave, block_in_read);
  if (pid == 0 && way == 1) {
    pthread_t thread;
    pthread_create(&thread, NULL, block_for_good, block_in_epoll);
    usleep(20000);
    _exit(0);
  }
  if (pid == 0) block_for_good(way == 2 ? block_in_read : block_in_epoll);
  if (pid == 0) _exit(0);
  if (way >= 2) wait_until_asleep(pid);
  if (way == 2) kill(pid, SIGKILL);
  // Without any handler, epoll then fails with EINTR.
  while (way == 3 && kill(pid, SIGSTOP) == 0) {
    int status = 0;
    waitpid(pid, &status, WUNTRACED);
    if (!WIFSTOPPED(status)) return;
    kill(pid, SIGCONT);
    usleep(20000);
  }
  waitpid(pid, NULL, 0);
}

static void* work(void* seed) {
  unsigned state = (unsigned)(long)seed;
  const int zeros = open("/dev/zero", O_RDONLY), folder = open("/", O_RDONLY);
  while (book->calls < wanted_calls) {
    const unsigned kind = rand_r(&state) % 400;
    if (kind == 0) disturb_process(rand_r(&state) % 4);
    if (kind >= 1 && kind < 5) with_signals(SIGUSR1, kind == 1 ? fail_too : nothing, block_in_read);
    if (kind >= 5 && kind < 9) with_signals(SIGUSR2, kind == 5 ? unblock : feed, block_in_read);
    if (kind == 9 || kind == 10) with_signals(kind == 9 ? SIGUSR1 : SIGUSR2, jump, block_in_read);
    if (kind == 11 || kind == 12) with_signals(SIGUSR2, nothing, kind == 11 ? block_in_sleep : block_in_epoll);
    if (kind >= 13 && kind < 50) read_byte(denied_descriptor);
    if (kind >= 50 && kind < 100) read_byte(kind % 2 ? -1 : folder);
    if (kind >= 100 && kind < 200) noted("mkdirat", mkdirat(AT_FDCWD, kind % 2 ? "/" : "/none/a", 0700));
    if (kind >= 200) read_byte(zeros);
  }
  return NULL;
}

int main(int count, char** words) {
  require(count == 4, "three arguments");
  const long seed = atol(words[1]) * 100;
  wanted_calls = atoi(words[2]);
  book = mmap(NULL, sizeof *book, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  FILE* log = fopen("mix.log", "w");
  handle(SIGUSR1, on_signal, 0);
  handle(SIGUSR2, on_signal, SA_RESTART);

  // It makes 300 calls, and writes its own lines.
  book->calls = 300;
  if (fork() == 0) {
    dup2(fileno(log), STDOUT_FILENO);
    execl(words[3], words[3], NULL);
    _exit(1);
  }
  deny(SYS_read, denied_descriptor);
  for (long process = 0; process < processes; ++process) {
    if (fork() != 0) continue;
    pthread_t others[threads];
    for (long thread = 0; thread < threads; ++thread)
      pthread_create(&others[thread], NULL, work, (void*)(seed + process * threads + thread));
    for (int thread = 0; thread < threads; ++thread) pthread_join(others[thread], NULL);
    _exit(0);
  }
  for (int status = 0; wait(&status) > 0;) require(status == 0, "a worker that ends well");

  const int left = fork();
  if (left == 0) block_for_good(block_in_read);
  wait_until_asleep(left);
  fprintf(fopen("mix.pending", "w"), "%d\n", left);
  for (const struct Failure* one = book->log; one != book->log + book->failures; ++one)
    fprintf(log, "%d %s %s\n", one->tid, one->name, strerrorname_np(one->error));
  return 0;
}
