// A case is one call that fails for a known reason:
//
//   FAILS(EINVAL, dup3(1, 1, 0));  // at: oldfd == newfd
//   FAILS(EBADF, pread(writer, buffer, 1, 0));  // from vfs_read at: = vfs_read(
//
// The text is that of the deciding line; " or " parts the spellings of different kernels. "A .. B" is a test
// of an inlined helper's result together with its call, since the branch that decides may be the helper's own.
//
// Cases stand in a function `in_NAME`, under a comment that names the file of NAME, or INLINED@FILE if the lines
// are those of a function inlined in it. expectations.awk reads all this.
//
// Where NAME is a system call, each case says where its line is, and whether an indirect call leads there:
//
//   FAILS(EINVAL, listen(unbound, 1));  // by pointer in unix_listen@net/unix/af_unix.c at: u->addr
//
// If that differs between kernels, it is `in OLD or NEW@OLD_FILE,NEW_FILE`: the last file that has the line counts.
#pragma once

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

// The thread's name is in every record, and so tells which case a record is of.
static inline void name_thread(const char* prefix, int number) {
  char name[16];
  snprintf(name, sizeof name, "%s%d", prefix, number);
  prctl(PR_SET_NAME, name);
}

static inline void end_case(int line, long result, int expected) {
  if ((result == -1 && errno == expected) || result == -expected) return name_thread("after", line);
  fprintf(stderr, "the case at line %d gave %ld (%s), not %s\n", line, result, strerror(errno), strerror(expected));
  exit(1);
}

#define FAILS(error, call) (name_thread("case", __LINE__), end_case(__LINE__, (long)(call), error))
