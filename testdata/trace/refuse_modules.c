// Preloaded, this makes perf's kprobe event source refuse `module:symbol`, as Linux 6.6 to 6.10 do.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>

long syscall(long number, long a, long b, long c, long d, long e, long f) {
  const struct perf_event_attr* event = (const struct perf_event_attr*)a;
  if (number == SYS_perf_event_open && event->type >= PERF_TYPE_MAX && strchr((const char*)event->config1, ':')) {
    creat("refused", 0600);
    errno = ENOENT;
    return -1;
  }
  return ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(number, a, b, c, d, e, f);
}
