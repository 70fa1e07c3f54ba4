// Functions with known ways through them. A way is named by the functions that it calls.
void alpha(void), beta(void), gamma(void), delta(void), epsilon(void), zeta(void), unlock(void);
__attribute__((cold)) void complain(void);
__attribute__((noreturn)) void abort(void);
int lower(void);
extern volatile int busy;

// Clang 19 makes a table on arm64 only for thirteen cases or more.
int table(int key) {
  switch (key) {
    case 0:
      return alpha(), 10;
    case 1:
      return beta(), 21;
    case 2:
      return gamma(), 12;
    case 3:
      return delta(), 43;
    case 4:
      return epsilon(), 14;
    case 5:
      return zeta(), 65;
    case 7:
      return alpha(), beta(), 7;
    case 8:
      return beta(), alpha(), 8;
    case 9:
      return gamma(), alpha(), 9;
    case 10:
      return delta(), alpha(), 1;
    case 11:
      return zeta(), alpha(), 2;
    case 12:
      return epsilon(), alpha(), 3;
    case 13:
      return gamma(), beta(), 4;
  }
  return -22;
}

int with_cold_part(int bad) {
  alpha();
  if (bad) return complain(), complain(), -5;
  beta();
  return 0;
}

int aborts(int bad) {
  if (bad) abort();
  alpha();
  return 0;
}

int merged_returns(int first, int second) {
  if (first) return -22;
  alpha();
  if (second) return -22;
  beta();
  return 0;
}

int cleans_up(int bad) {
  int error = -16;
  alpha();
  if (bad) goto out;
  beta();
  error = 0;
out:
  if (busy) unlock();
  gamma();
  return error;
}

int passes_on(void) {
  const int error = lower();
  unlock();
  return error;
}

int tail_calls(void) { return alpha(), lower(); }
// GCC 14 takes a negative result to be unlikely, and would branch.
int selects(int number, int other) { return __builtin_expect_with_probability(number > 7, 1, 0.5) ? -22 : other; }

int loads(void) { return alpha(), busy; }

int always_fails(void) {
  if (busy) alpha();
  return -38;
}
