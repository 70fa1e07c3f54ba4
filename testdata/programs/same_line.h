// The body of bump is on the line of its call.
extern volatile int sink;

static inline void bump(void) {
  // Nothing else is in it.
  sink = 7;
}
