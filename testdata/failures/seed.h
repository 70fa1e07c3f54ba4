// What a seed is written with. A seed sets up state and makes one valid system call. A case is a seed with one argument
// or one piece of state made bad.
//
//   SEED(listen, listen, "d n") {       // Its name, its system call, and the kinds of its arguments.
//     int fd = tcp();
//     if (spoiled("connected")) fd = connected_tcp();
//     CALL(fd, 5);
//   }
//
// Each kind brings its own mutations:
//
//   -    none                           p    a pointer
//   n    a number                       a    the address of a mapping
//   l    a length, with fewer values    wN   a pointer to N words of 32 bits; hN has 16 bits and qN has 64
//   eN   a choice among 0 to N - 1      P    a path
//   fN   flags, in the N lowest bits    s    a string, or a path with fewer mutations
//   d    a descriptor                   i    a process id
//   c    a descriptor, with fewer       I    a pointer to an int that is an option's value
//
// Every seed is also run as an ordinary user. After the arguments, L adds a case with all limits at zero, and N one in
// a user namespace that maps nobody.
//
// A seed starts as root in a tmpfs of its own, which holds "file", "folder" and a symbolic "link" to the file.
#pragma once

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// The C library's headers may be older than the kernel under test.
#ifndef SYS_mseal
#define SYS_mseal 462
#endif
#ifndef SYS_statmount
#define SYS_statmount 457
#define SYS_listmount 458
#endif
#ifndef SYS_futex_wake
#define SYS_futex_wake 454
#define SYS_futex_wait 455
#define SYS_futex_requeue 456
#endif
#ifndef SYS_fchmodat2
#define SYS_fchmodat2 452
#endif

enum { PAGE = 4096, USER = 1000, CLOSED = 999, NO_PROCESS = 0x3ffff0, MAX_ARGUMENTS = 6 };
#define UNMAPPED ((void*)0x7000000000)

// The linker gathers seeds and spoilers, so that the cases can be listed without running any. A spoiler belongs to the
// last seed above it in its file.
struct place {
  const char* file;
  int order;
};
struct seed {
  struct place place;
  const char *name, *system_call, *kinds;
  long number;
  void (*run)(void);
};
struct spoiler {
  struct place place;
  const char* name;
};
#define GATHERED(list) __attribute__((used, section(list), aligned(8)))

#define SEED(name, call, kinds)                                               \
  static void seed_##name(void);                                              \
  static const struct seed entry_##name GATHERED("seeds") = {                 \
      {__FILE__, __COUNTER__}, #name, #call, kinds, SYS_##call, seed_##name}; \
  static void seed_##name(void)

// This is true only in the case of that name. It works in a seed's own body, and not in a function that seeds share.
#define spoiled(name)                                                                         \
  ({                                                                                          \
    static const struct spoiler entry GATHERED("spoilers") = {{__FILE__, __COUNTER__}, name}; \
    is_spoiled(name);                                                                         \
  })
bool is_spoiled(const char* name);

// This makes the marked call and ends the seed. Put a compound literal with commas in parentheses.
#define CALL(...) CALL_WITH_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define CALL_WITH_SIX(a, b, c, d, e, f, ...) \
  make_marked_call((long[]){(long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f)})
_Noreturn void make_marked_call(long* arguments);

// A step of the setup that fails ends the case, with the result `setup-failed`.
#define must(step) check_step((long)(step), #step)
long check_step(long result, const char* step);

#define INT(value) (&(int){value})
#define LONG(value) (&(long){value})
#define INTS(...) ((int[]){__VA_ARGS__})
#define LONGS(...) ((long[]){__VA_ARGS__})
#define VECTOR(base, length) (&(struct iovec){base, length})

// These are the fixtures of fixtures.c. Those that return an int return a descriptor, unless they make a process.
extern char buffer[16 * PAGE];
void enter_scratch_folder(void);
void enter_disk_folder(void);
void remove_disk_folder(void);
void become_user(void);
void set_limit(int resource, long value);
void write_text(const char* path, const char* text);
const char* new_file(const char* path);
const char* new_folder(const char* path);
const char* new_mount(const char* path);
const char* read_only_view(void);
const char* long_text(int length);
const char* path_of(int fd);
int opened(const char* path, int flags);
int file(void);
int folder(void);
int disk_file(void);
int with_attribute(int fd, int attribute);
int sealed_file(int seals);
int pipe_reader(void);
int pipe_writer(void);
int event(void);
int socket_of(int family, int type);
int unix_pair(int type, int* peer);
char* pages(int count);
char* file_pages(int fd, int protection, int flags);
void own_network(void);
int sleeper(void);
int zombie(void);
int other_thread(void);
int pidfd_of(int pid);

// The runner ends this process after the case, which may have lost the right to do so itself.
void end_after_case(int pid);
