int second(int value);

static __attribute__((noinline)) int helper(int value) { return value * 3; }

int main(int argc, char** argv) { return helper(argc) + second(argv[0][0]); }
