// Calls the library once for each number on stdin, and prints the result.
#include <stdio.h>

int work(int number);

int main(void) {
  int number;
  while (scanf("%d", &number) == 1) {
    printf("%d\n", work(number));
    fflush(stdout);
  }
  return 0;
}
