// Without optimization, an inlined function's parameter is stored just before its first line.
static int seven(void) { return 7; }

static inline __attribute__((always_inline)) int doubled(int number) {
  __asm__ volatile("nop");
  return 2 * number;
}

int main(void) {
  int given = seven();
  return doubled(given) - 14;
}
