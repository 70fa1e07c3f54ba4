// Waits for input with a number in place of its return address that starts a page, as a return probe's does.
#include <unistd.h>

int main(void) {
  char byte;
  ((volatile unsigned long*)__builtin_frame_address(0))[1] = 0x10000;
  _exit(read(0, &byte, 1) < 0);
}
