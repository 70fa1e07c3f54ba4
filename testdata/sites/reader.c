// One slow read: of a pipe that is written late, or of many zeros, which keeps the CPU in a function without a frame.
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int read_late_pipe(void) {
  int ends[2];
  char byte = 0;
  if (pipe(ends) != 0) return 1;
  if (fork() != 0) return read(ends[0], &byte, 1) != 1;
  usleep(600000);
  return write(ends[1], &byte, 1) != 1;
}

static int read_zeros(void) {
  const size_t size = 256 << 20;
  char* buffer = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  return read(open("/dev/zero", O_RDONLY), buffer, size) < 0;
}

static int read_closed_end(void) {
  char byte;
  return read(open("/dev/null", O_WRONLY), &byte, 1) != -1;
}

int main(int count, char** arguments) {
  if (count < 2) return read_closed_end();
  return strcmp(arguments[1], "pipe") == 0 ? read_late_pipe() : read_zeros();
}
