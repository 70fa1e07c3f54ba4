// A 32-bit program without a C library. It makes 300 calls, and prints its failures as mix.c logs them.
#ifdef __arm__
enum { exit_call = 1, read_call = 3, write_call = 4, getpid_call = 20, mkdirat_call = 323 };

static long call(long number, long a, long b, long c) {
  register long r7 __asm__("r7") = number, r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c;
  __asm__ volatile("svc 0" : "+r"(r0) : "r"(r7), "r"(r1), "r"(r2) : "memory");
  return r0;
}
#else
enum { exit_call = 1, read_call = 3, write_call = 4, getpid_call = 20, mkdirat_call = 296 };

static long call(long number, long a, long b, long c) {
  __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c) : "memory");
  return number;
}
#endif

static void say(const char* failure) {
  static char line[64];
  char* end = line;
  unsigned pid = call(getpid_call, 0, 0, 0);
  static const unsigned powers[] = {1000000, 100000, 10000, 1000, 100, 10, 1};
  for (int place = 0; place < 7; ++place) {
    char digit = '0';
    for (; pid >= powers[place]; pid -= powers[place]) ++digit;
    if (digit != '0' || end != line) *end++ = digit;
  }
  while (*failure != '\0') *end++ = *failure++;
  call(write_call, 1, (long)line, end - line);
}

void _start(void) {
  for (int round = 0; round < 150; ++round) {
    if (call(read_call, -1, 0, 1) == -9) say(" read EBADF\n");
    if (call(mkdirat_call, -100, (long)"/", 0700) == -17) say(" mkdirat EEXIST\n");
  }
  call(exit_call, 0, 0, 0);
}
