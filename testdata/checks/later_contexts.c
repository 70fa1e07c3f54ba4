// Mistakes in timers and tasklets, under their locks, and on lines with several checks.
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/wait.h>

#include "card.h"

struct pump_statistics {
  u64 strokes, stalls;
};

struct pump {
  unsigned head, tail, pressure;
  bool is_idle;
  struct pump_statistics* statistics;
  spinlock_t lock;
  rwlock_t state_lock;
  wait_queue_head_t drained;
  struct timer_list poll;
  struct tasklet_struct bottom_half;
};

static void pump_check_progress(struct timer_list* timer) {
  struct pump* pump = container_of(timer, struct pump, poll);
  WARN_ONCE(pump->head != pump->tail, "pump: ring stuck at %u of %u\n", pump->tail, pump->head);  // warn_in_timer
  pump->is_idle = true;
}

// logs: pump: ring stuck at 5 of 9
// fact: ring stuck at 5 of 9
// fact: pump->head != pump->tail
CASE(warn_in_timer, "warning", "") {
  struct pump* pump = NEW(struct pump);
  pump->head = 9;
  pump->tail = 5;
  timer_setup(&pump->poll, pump_check_progress, 0);
  mod_timer(&pump->poll, jiffies + 2);
  msleep(300);
}

static void pump_complete(struct tasklet_struct* tasklet) {
  struct pump* pump = from_tasklet(pump, tasklet, bottom_half);
  pump->tail = pump->head;
  if (!pump->pressure) ++pump->statistics->stalls;  // count_in_tasklet
}

// logs: NULL pointer dereference|null-ptr-deref
// broken: pump->statistics
CASE(count_in_tasklet, "null_dereference", "own_boot") {
  struct pump* pump = NEW(struct pump);
  tasklet_setup(&pump->bottom_half, pump_complete);
  tasklet_schedule(&pump->bottom_half);
  msleep(300);
}

static noinline int pump_start(struct pump* pump, unsigned pressure) {
  if (WARN_ON(!pump->is_idle) || WARN_ON(pressure > 250)) return -EINVAL;  // second_check_of_line
  pump->pressure = pressure;
  return 0;
}

// logs: WARNING:
// broken: pressure|pressure > 250
// fact: pressure > 250
CASE(second_check_of_line, "warning", "") {
  struct pump* pump = NEW(struct pump);
  pump->is_idle = true;
  KEEP(pump_start(pump, GIVEN(400)));
}

static noinline void pump_drain(struct pump* pump) {
  write_lock_bh(&pump->state_lock);
  wait_event_timeout(pump->drained, READ_ONCE(pump->is_idle), 2);  // wait_under_write_lock
  pump->pressure = 0;
}

// The lock stays held, since the report resets the count that it raised.
// logs: scheduling while atomic|sleeping function called from invalid context
// with DEBUG_ATOMIC_SLEEP: sleep_in_atomic
CASE(wait_under_write_lock, "scheduling_while_atomic", "own_boot") {
  struct pump* pump = NEW(struct pump);
  rwlock_init(&pump->state_lock);
  init_waitqueue_head(&pump->drained);
  pump_drain(pump);
}

static void pump_advance(struct timer_list* timer) {
  struct pump* pump = container_of(timer, struct pump, poll);
  spin_lock(&pump->lock);
  ++pump->tail;
  spin_unlock(&pump->lock);
}

static noinline void pump_submit(struct pump* pump) {
  spin_lock(&pump->lock);  // share_lock_with_timer
  ++pump->head;
  spin_unlock(&pump->lock);
}

// logs: inconsistent lock state
// fact: pump->lock
CASE(share_lock_with_timer, "lockdep", "PROVE_LOCKING own_boot") {
  struct pump* pump = NEW(struct pump);
  spin_lock_init(&pump->lock);
  timer_setup(&pump->poll, pump_advance, 0);
  mod_timer(&pump->poll, jiffies + 2);
  msleep(300);
  pump_submit(pump);
}
