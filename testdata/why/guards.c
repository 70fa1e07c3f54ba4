// Shapes in which the last branch before an error is not its reason. tests/why/proof_test.cc finds lines by their
// comments.
#include "guards.h"

int work(void), is_ready(void), is_owner(void), is_admin(void);
void lock(void), unlock(void);

int joined(unsigned flags, int first, int second) {
  if (flags & ~KNOWN_FLAGS)                         // unknown flags
    return -EINVAL;                                 // made: unknown flags
  if ((flags & EXCLUSIVE) && !(flags & MAY_WRITE))  // exclusive
    return -EINVAL;                                 // made: exclusive
  if (first < 0 || first == second)                 // same
    return -EINVAL;                                 // made: same
  work();
  return 0;
}

int nested(int kind) {
  if (kind != 1) {  // wrong kind
    if (!is_ready()) return -EAGAIN;
    return -ENOTDIR;  // made: wrong kind
  }
  work();
  return 0;
}

int set_ahead(int first, int second, int is_locked) {
  int error = -EINVAL;
  lock();
  if (first > 9)  // first
    goto out;     // made: first
  work();
  if (second > 9)  // second
    goto out;      // made: second
  error = 0;
  work();
out:
  if (is_locked) unlock();
  return error;
}

int never_overwritten(int operation, int is_found) {
  int error = -EINVAL;  // made: not found
  lock();
  switch (operation) {  // operation
    case 1:
      if (is_found)  // not found
        error = work() > 0;
      break;
    case 2:
      error = is_ready() > 0;
      break;
  }
  unlock();
  return error;
}

int falls_through(int is_same, int number) {
  if (!is_same) {  // stranger
    switch (number) {
      case 18:
        if (is_owner()) break;
      default:
        return -EPERM;  // made: stranger
    }
  }
  work();
  return 0;
}

int last_resort(int mode) {
  if (mode & MAY_READ) return 0;  // mode
  if (is_owner()) return 0;       // owner
  if (is_admin()) return 0;       // admin
  return -EACCES;                 // made: admin
}

int in_helper(long length, int count) {
  int error = check_length(length);
  if (error) return error;
  if (count == 0)    // no count
    return -EINVAL;  // made: no count
  work();
  return 0;
}

int without_branch(unsigned long size) {
  lock();
  return size < 8 ? -ERANGE : 0;  // small, made: small
}
