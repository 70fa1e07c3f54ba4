// Locks and sleeps in the wrong order or place. Any report switches lockdep off, so its cases each need a boot.
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/rcupdate.h>

#include "card.h"

static noinline void card_refill(struct card* card) {
  spin_lock(&card->queue_lock);
  card->active = kzalloc(sizeof *card->active, GFP_KERNEL);  // allocate_under_spinlock
  spin_unlock(&card->queue_lock);
}

// logs: sleeping function called from invalid context
CASE(allocate_under_spinlock, "sleep_in_atomic", "DEBUG_ATOMIC_SLEEP own_boot") { card_refill(card_create()); }

static noinline void card_handle_event(struct card* card) {
  mutex_lock(&card->lock);  // mutex_without_interrupts
  ++card->completed;
  mutex_unlock(&card->lock);
}

// logs: sleeping function called from invalid context
CASE(mutex_without_interrupts, "sleep_in_atomic", "DEBUG_ATOMIC_SLEEP") {
  struct card* card = card_create();
  local_irq_disable();
  card_handle_event(card);
  local_irq_enable();
}

static noinline void card_settle(struct card* card) {
  msleep(1);  // sleep_under_spinlock
  card->is_online = true;
}

// The report resets the count that the lock raised, so an unlock would take it below zero.
// logs: scheduling while atomic
CASE(sleep_under_spinlock, "scheduling_while_atomic", "") {
  struct card* card = card_create();
  spin_lock_bh(&card->queue_lock);
  card_settle(card);
}

static noinline void card_update_firmware(struct card* card) {
  mutex_lock(&card->lock);
  mutex_lock(&card->firmware_lock);
  mutex_unlock(&card->firmware_lock);
  mutex_unlock(&card->lock);
}

static noinline void card_firmware_loaded(struct card* card) {
  mutex_lock(&card->firmware_lock);
  mutex_lock(&card->lock);  // opposite_order
  mutex_unlock(&card->lock);
  mutex_unlock(&card->firmware_lock);
}

// logs: possible circular locking dependency
// fact: card->lock
// fact: card->firmware_lock
CASE(opposite_order, "lockdep", "PROVE_LOCKING own_boot") {
  struct card* card = card_create();
  card_update_firmware(card);
  card_firmware_loaded(card);
}

static noinline void card_pair(struct card* card, struct card* peer) {
  mutex_lock(&card->lock);
  mutex_lock(&peer->lock);  // same_class_twice
  card->peer = peer;
  mutex_unlock(&peer->lock);
  mutex_unlock(&card->lock);
}

// logs: possible recursive locking
// fact: (card|peer)->lock
CASE(same_class_twice, "lockdep", "PROVE_LOCKING own_boot") { card_pair(card_create(), card_create()); }

static noinline int card_start(struct card* card) {
  if (card->is_online) mutex_lock(&card->lock);
  ++card->sent;
  mutex_unlock(&card->lock);  // unlock_unheld
  return card->id;
}

// logs: bad unlock balance
// fact: card->lock
CASE(unlock_unheld, "lockdep", "PROVE_LOCKING own_boot") { KEEP(card_start(card_create())); }

static noinline void card_remove(struct card* card) {
  mutex_lock(&card->lock);
  kfree(card);  // free_held_lock
  KEEP(0);
}

// logs: held lock freed
// fact: card->lock
CASE(free_held_lock, "lockdep", "PROVE_LOCKING own_boot") { card_remove(card_create()); }

static noinline int card_speed(struct card* card) {
  struct card_settings* settings = rcu_dereference(card->settings);  // read_outside_rcu
  return settings ? settings->speed : 0;
}

// logs: suspicious RCU usage
// fact: rcu_dereference_check
CASE(read_outside_rcu, "lockdep", "PROVE_RCU own_boot") { KEEP(card_speed(card_create())); }

// The report has no stack, but it says where the lock was taken.
static noinline int card_open(struct card* card) {
  mutex_lock(&card->lock);  // return_with_lock
  if (!card->is_online) return -ENODEV;
  mutex_unlock(&card->lock);
  return 0;
}

// logs: lock held when returning to user space
// fact: card->lock
CASE(return_with_lock, "lockdep", "PROVE_LOCKING own_boot") { KEEP(card_open(card_create())); }

static noinline void card_flush(struct card* card) {
  spin_lock(&card->queue_lock);  // overwritten_spinlock
  card->active = NULL;
  spin_unlock(&card->queue_lock);
}

// A lock of all zeros would get lockdep's complaint about its key instead.
// logs: spinlock bad magic
// broken: card->queue_lock|lock|magic
// fact: bad magic
CASE(overwritten_spinlock, "spinlock", "DEBUG_SPINLOCK own_boot") {
  struct card* card = card_create();
  memset(hidden(&card->queue_lock), 0, 8);
  card_flush(card);
}

static noinline int card_wait_for_firmware(struct completion* loaded) {
  return wait_for_completion_timeout(loaded, 4 * HZ) ? 0 : -ETIMEDOUT;  // wait_for_nobody
}

// logs: blocked for more than
// boots: sysctl.kernel.hung_task_timeout_secs=1
CASE(wait_for_nobody, "hung_task", "DETECT_HUNG_TASK own_boot") {
  DECLARE_COMPLETION_ONSTACK(loaded);
  KEEP(card_wait_for_firmware(&loaded));
}

static noinline void card_poll_until_online(struct card* card, unsigned long end) {
  while (!READ_ONCE(card->is_online) && time_before(jiffies, end)) barrier();  // poll_for_ever
}

// logs: soft lockup
// boots: watchdog_thresh=1
CASE(poll_for_ever, "lockup", "SOFTLOCKUP_DETECTOR own_boot") {
  struct card* card = card_create();
  spin_lock(&card->queue_lock);
  card_poll_until_online(card, jiffies + 6 * HZ);
  spin_unlock(&card->queue_lock);
}
