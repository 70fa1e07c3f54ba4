// A library in two versions. In the upgraded one, another function sits where `work` was.
static volatile int last_even;

#ifdef UPGRADED
int newcomer(int number) { return number * last_even; }
#endif

int work(int number) {
  if (number % 2 == 0) {
    last_even = number;  // even
  }
  return number * 10;
}
