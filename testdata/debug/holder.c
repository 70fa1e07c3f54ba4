// A process to look into: it loads libraries, prints its pid and waits until its parent is gone.
// usage: holder [load|memfd|data FILE]...
#define _GNU_SOURCE
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

static void load(const char* path) {
  if (dlopen(path, RTLD_NOW) == NULL) errx(1, "%s", dlerror());
}

static void load_from_memory(const char* path) {
  const int copy = memfd_create("plugin", 0);
  if (sendfile(copy, open(path, O_RDONLY), NULL, 1 << 30) <= 0) err(1, "%s", path);
  char name[32];
  snprintf(name, sizeof name, "/proc/self/fd/%d", copy);
  load(name);
}

static void map_as_data(const char* path) {
  if (mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, open(path, O_RDONLY), 0) == MAP_FAILED) err(1, "%s", path);
}

int main(int count, char** words) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);  // Under Yama, only an ancestor could read this memory otherwise.
  for (int index = 1; index + 1 < count; index += 2) {
    if (strcmp(words[index], "load") == 0) load(words[index + 1]);
    if (strcmp(words[index], "memfd") == 0) load_from_memory(words[index + 1]);
    if (strcmp(words[index], "data") == 0) map_as_data(words[index + 1]);
  }
  printf("%d\n", getpid());
  fflush(stdout);
  pause();
}
