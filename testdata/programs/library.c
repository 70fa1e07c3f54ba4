// Two versions of one symbol, and an indirect function.
__attribute__((symver("f@V1"))) int old_f(int value) { return value + 1; }
__attribute__((symver("f@@V2"))) int new_f(int value) { return value + 2; }

static int plain_sum(int a, int b) { return a + b; }
static int (*pick_sum(void))(int, int) { return plain_sum; }
int sum(int a, int b) __attribute__((ifunc("pick_sum")));
