static __attribute__((noinline)) int helper(int value) { return value ^ 85; }

int second(int value) { return helper(value) + 1; }
