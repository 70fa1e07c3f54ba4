// Known calls for --trace.
// usage: subject forms | steps | family | queue NAME | ticks NUMBER
#include <errno.h>
#include <fcntl.h>
#include <mqueue.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACED __attribute__((noipa))
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum colour { kRed, kGreen, kBlue };

struct sample {
  enum colour colour, nameless;
  bool flag;
  double ratio;
  float half;
  struct point {
    int x, y;
  } corner;
  short few[3], many[17];
  const char *text, *hostile, *lengthy, *null, *wild;
  struct point *error, *nowhere;
};

TRACED void show(const struct sample* sample) { USE(sample); }

TRACED int step(int number, const char* parity, enum colour colour) {
  USE(parity);
  DTRACE_PROBE1(subject, stepped, -number);
  return number == 3 ? -ENOENT : number * 10 + (colour > kBlue);
}

static void forms(void) {
  char text[] = "plain", hostile[] = "\033[2J\"\\\n\xff", lengthy[300] = "";
  memset(lengthy, 'x', sizeof lengthy - 1);
  struct sample sample = {kBlue, 9, true, 2.5, -0.5F, {3, -4}, {1, 2, 3}, {7}, text, hostile, lengthy};
  sample.wild = (const char*)0x1000;
  sample.error = (struct point*)-ENOMEM;
  prctl(PR_SET_NAME, "a\033[1m\"\nb");
  show(&sample);
}

static void steps(void) {
  char parities[2][5] = {"even", "odd"};
  for (int number = -1; number <= 8; ++number) step(number, parities[number & 1], (number + 3) % 3);
}

// A step in this process, in its child and in its grandchild.
static int family(void) {
  for (int generation = 1; generation <= 3; ++generation) {
    step(generation, NULL, kRed);
    if (generation < 3 && fork() != 0) break;
  }
  wait(NULL);
  return 7;
}

int main(int count, char** words) {
  if (count < 2) return 2;
  if (strcmp(words[1], "family") == 0) return family();
  if (strcmp(words[1], "queue") == 0) return mq_open(words[2], O_CREAT | O_RDONLY, 0600, NULL) < 0;
  if (strcmp(words[1], "forms") == 0) forms();
  if (strcmp(words[1], "steps") == 0) steps();
  while (strcmp(words[1], "ticks") == 0 && usleep(20000) == 0) step(atoi(words[2]), NULL, kRed);
  return 0;
}
