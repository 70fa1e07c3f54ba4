// A CPU that gets stuck, until a timer on CPU 0 lets it go. Run them on another.
#include <linux/rcupdate.h>
#include <linux/timer.h>

#include "cases.h"

struct gate {
  long is_open;
  spinlock_t guard;
};

static struct gate* closed;
static struct timer_list opener;
static struct rcu_head waiter;

static void open_gate(struct timer_list* timer) {
  WRITE_ONCE(closed->is_open, 1);
  arch_spin_unlock(&closed->guard.rlock.raw_lock);
}

static void after_grace_period(struct rcu_head* head) {}

// RCU notices a stall only while something waits for a grace period.
static void wait_for_grace_period(struct timer_list* timer) {
  call_rcu_hurry(&waiter, after_grace_period);
  timer->function = open_gate;
  mod_timer(timer, jiffies + 7 * HZ);
}

static noinline struct gate* close_gate(void) {
  rcu_barrier();
  closed = NEW(struct gate);
  spin_lock_init(&closed->guard);
  arch_spin_lock(&closed->guard.rlock.raw_lock);
  timer_setup(&opener, wait_for_grace_period, TIMER_PINNED);
  opener.expires = jiffies + HZ / 10;
  add_timer_on(&opener, 0);
  return hidden(closed);
}

CASE(spin_on_lock, "", "") {
  struct gate* gate = close_gate();
  spin_lock(&gate->guard);  // spins
  spin_unlock(&gate->guard);
}

CASE(spin_without_interrupts, "", "") {
  struct gate* gate = close_gate();
  spin_lock_irq(&gate->guard);  // spins unseen
  spin_unlock_irq(&gate->guard);
}

CASE(busy_loop, "", "") {
  struct gate* gate = close_gate();
  preempt_disable();
  while (!READ_ONCE(gate->is_open)) cpu_relax();  // loops
  preempt_enable();
}
