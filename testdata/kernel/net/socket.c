// Offsets are the same on every 64-bit target, so tests state them.
#include "include/kernel.h"

struct address {
  unsigned short port;  // 0
  unsigned int host;    // 4
};

struct socket {
  int state;              // 0
  unsigned int kind : 3;  // 4, bits 0 to 2
  unsigned int is_kernel : 1;
  struct address local;  // 8
  struct address* peer;  // 16
  const char* label;     // 24
  union {
    char name[16];  // 32
    long cookie;
  };
  short grid[3][4];     // 48
  struct socket* next;  // 72
};

long packets_sent;
static int last_error;

long send_message(struct socket* socket, const char* text, int length, unsigned long flags) {  // @send_message
  emit(socket->state + text[0]);
  long total = packets_sent + length;
  emit(total);  // @send_total
  emit((long)flags);
  packets_sent = total;
  return last_error++;
}

long drop_message(long reason) {  // @drop_message
  emit(reason * 3);
  emit(0);  // @drop_late
  return 0;
}
