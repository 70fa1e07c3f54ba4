// A return probe replaces the return address, which the unwinder needs.
#include <cstdio>

__attribute__((noipa)) int check(int number) {
  if (number == 1) throw number;
  if (number == 2) return -22;
  return std::puts("passed");
}

int main() {
  try {
    check(1);
  } catch (int) {
    check(2);
  }
}
