#include "include/kernel.h"

// fs/namei.c has another, without `label`.
static noinline long may_create(long label) {  // @other_may_create
  emit(label + 100);                           // @other_may_create_first
  return label & 2;
}

long security_create(long label) {  // @security_create
  outer(label);
  return may_create(label) + 1;
}
