// What the made-up reports are about.
#include "include/checks.h"

#define APART __attribute__((noipa))
#define SCHEDULER __attribute__((noipa, section(".sched.text")))

struct card {
  long id, weight;
  int lock;
};

// The linker defines these only where they are used.
extern char __sched_text_start[], __sched_text_end[];
char* scheduler_text[] = {__sched_text_start, __sched_text_end};

// The first function shares its address with _stext.
APART long first_of_all(void) { return 0; }
APART long weight_of(struct card* card) { return card->weight; }
APART long weigh(struct card* card) { return weight_of(card) + 1; }
APART long share_of(long total, struct card* card) { return total / card->weight; }
APART void dump_stack(void) {}
APART long refill(void) { return dump_stack(), 1; }
APART long asm_sysvec_apic_timer_interrupt(void) { return refill() + 1; }
APART long el1h_64_irq(void) { return refill() + 2; }

SCHEDULER void schedule(void) {}
SCHEDULER void mutex_lock(int* lock) {}
SCHEDULER void _raw_spin_unlock_irqrestore(int* lock) {}

APART long take(struct card* card) {
  mutex_lock(&card->lock);  // @waits
  return card->id;
}

APART long let_go(struct card* card) {
  _raw_spin_unlock_irqrestore(&card->lock);
  return card->id;
}

APART long doze(void) {
  schedule();  // @sleeps
  return 1;
}

APART __attribute__((noreturn)) void panic(void) {
  for (;;) dump_stack();
}

APART void give_up(void) {
  panic();  // @gives_up
}

APART long behind_give_up(void) { return first_of_all() + 3; }
APART long behind_return(void) { return 4; }

APART int chain(long* next, long* previous) {
  return CHECK_DATA_CORRUPTION(next == 0, "there is no next entry, which a list that is whole always has") ||
         CHECK_DATA_CORRUPTION(previous == 0, "there is no entry before");  // @chain
}

APART int pair(long* a, long* b) { return WARN_ON(!a) || WARN_ON(!b); }  // @pair

// clang-format off
APART void two_statements(long a, long b) { WARN_ON(a > 1); WARN_ON(b > 2); }  // @two_statements
// clang-format on

APART void guarded(long weight) {
  if (weight > 50) BUG();  // @guarded
}

APART void of_device(struct card* card, long weight) {
  dev_WARN_ONCE(card, weight > 50, "too heavy");  // @of_device
}

APART void always_of_device(struct card* card, long weight) {
  if (weight < 5) dev_WARN(card, "too light");  // @always_of_device
}

APART void of_lock(struct card* card) {
  assert_spin_locked(&card->lock);  // @of_lock
}

APART void asserted(long weight) {
  J_ASSERT(weight < 9);  // @asserted
}

#define COUNT_WARN(text) WARN_ON(1)
APART void of_text(void) {
  COUNT_WARN("underflow");  // @of_text
}

static inline long checked(long value) {
  return check_quietly(value);  // @in_argument
}
APART void in_argument(long value) { WARN_ON(checked(value) > 1); }

APART long reset(long weight) {
  if (weight > 50) {
    weight = 0;
    WARN_ON(1);  // @reset
  }
  return weight;
}
