// A library and, with -DUPGRADED, its next release, which has another function at the same address.
#include <unistd.h>

#ifdef UPGRADED
#define wait_in_old_release wait_in_new_release
#endif

__attribute__((noipa)) static int wait_in_old_release(void) {
  char byte;
  return read(STDIN_FILENO, &byte, 1) == 1;
}

void plugin_main(void) {
  while (wait_in_old_release()) continue;
}
