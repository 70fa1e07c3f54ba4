// Throws through a C library's function. With an argument, it says that it runs and waits for its input to end first.
#include <cstdio>

extern "C" int relay(int (*callback)(int), int number);

static int refuse(int number) {
  if (number % 2 == 0) throw number;
  return number;
}

int main(int count, char**) {
  if (count > 1) {
    std::puts("ready");
    std::fflush(stdout);
    std::getchar();
  }
  int caught = 0;
  for (int number = 0; number < 6; ++number) {
    try {
      relay(refuse, number);
    } catch (int) {
      ++caught;
    }
  }
  std::printf("caught %d\n", caught);
}
