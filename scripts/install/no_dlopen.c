// A static program must load no library: that would bring in the host's C library, which may be another version.
#include <stddef.h>

void* __wrap_dlopen(const char* name, int flags) {
  (void)name;
  (void)flags;
  return NULL;
}
