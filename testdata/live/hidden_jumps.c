// clang-format off
// Lines inside a statement that do not run with it. The comments give how often they run.
#define UNLESS(condition, action) \
  do {                            \
    if (!(condition)) action;     \
  } while (0)

volatile int sink;

__attribute__((noinline)) int hide_jumps(int number) {
  sink = ({
    if (number > 100)
      return -1;  // never
    number * 2;
  });
  UNLESS(number < 50,
         return -2);  // never
  UNLESS(number < 60,
         sink = 7);  // never
  sink = number;     // always
  return 0;
}

int main(void) {
  for (int number = 0; number < 10; ++number) hide_jumps(sink % 2 + number);
  return 0;
}
