// `dispatch` fails in a function that only a run can show.
#include <errno.h>

__attribute__((noipa)) static int check(int size) { return size > 100 ? -EINVAL : 0; }

__attribute__((noipa)) int dispatch(int (*handler)(int), int size) {
  const int error = handler(size);
  __asm__ volatile("");
  return error;
}

int main(void) { return dispatch(check, 200) == 0; }
