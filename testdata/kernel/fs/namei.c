// GCC makes a clone of each kind here.
#include "include/kernel.h"

struct path {
  long depth;
  long unused[8];
};

static noinline long may_create(long mode) {  // @may_create
  emit(mode);                                 // @may_create_first
  return mode & 1;
}

static noinline long depth_of(const struct path* path) {  // @depth_of
  const long depth = path->depth;
  emit(depth);
  return depth + 1;
}

static noinline long scaled(long value, long factor) {  // @scaled
  emit(value * factor);                                 // @scaled_first
  return value + factor;
}

void release(long count) {  // @release
  if (__builtin_expect(count != 0, 1)) return;
  emit(11);  // @release_slow
  emit(12);
  emit(13);
  emit(14);
  emit(15);
  emit(16);
  emit(17);
  emit(18);
  emit(19);
  emit(20);
}

long create(const struct path* path, long mode) {  // @create
  release(mode);
  return may_create(mode) + depth_of(path) + scaled(mode, 42);
}

long rename_path(const struct path* path, long mode) {
  release(mode + 1);
  return depth_of(path + 1) + scaled(mode + 1, 42);
}
