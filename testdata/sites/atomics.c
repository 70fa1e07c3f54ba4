// For arm64 without LSE and with signed return addresses: an exclusive sequence, and instructions that take no uprobe.
#include <stdio.h>

int lock;

__attribute__((noinline)) int claim(int expected) {
  if (!__atomic_compare_exchange_n(&lock, &expected, expected + 1, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)) return -16;
  return 0;
}

__attribute__((noinline)) int attempt(int expected) {
  asm volatile("yield");  // yields
  const int result = claim(expected);
  return result < 0 ? result : lock;
}

int main(void) {
  int sum = 0;
  for (int round = 0; round < 6; ++round) sum += attempt(round / 2);
  printf("sum %d\n", sum);
}
