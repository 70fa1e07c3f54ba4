// Reports that are no fault.
#include <linux/delay.h>
#include <linux/device.h>
#include <linux/fs.h>
#include <linux/kfence.h>
#include <linux/kthread.h>
#include <linux/refcount.h>
#include <linux/timer.h>

#include "cases.h"

struct parcel {
  long weight, price;
  struct mutex lock;
};

CASE(warning, "", "") {
  drop_nlink(NEW(struct inode));
  KEEP(0);
}

static noinline void check_weight(long weight, long most) { BUG_ON(weight > most); }
CASE(bug, "", "") { check_weight((long)hidden((void*)70), (long)hidden((void*)50)); }

CASE(second_check, "", "") {
  void *first = NEW(long), *second = NOTHING;
  KEEP(WARN_ON(!first) || WARN_ON(!second));
}

CASE(device_check, "", "") {
  struct device* device = NEW(struct device);
  long weight = (long)hidden((void*)70);
  device->init_name = "scales";
  dev_WARN_ONCE(device, weight > 50, "too heavy\n");
  KEEP(0);
}

CASE(last_reference, "", "") { KEEP(refcount_dec_and_test(NEW(refcount_t))); }

CASE(deleted_twice, "", "") {
  struct list_head *head = NEW(struct list_head), *entry = NEW(struct list_head);
  INIT_LIST_HEAD(head);
  list_add(entry, head);
  list_del(entry);
  list_del(hidden(entry));
}

static void dump_from_timer(struct timer_list* timer) {
  dump_stack();  // dumps
  KEEP(1);
}

CASE(interrupted, "", "") {
  struct timer_list* timer = NEW(struct timer_list);
  KEEP(0);
  timer_setup(timer, dump_from_timer, TIMER_PINNED);
  mod_timer(timer, jiffies + 2);
  while (sink == 0) barrier();
}

// The call of this is its caller's last instruction, so it would return to whatever comes next.
static noinline __noreturn void give_up(void) {
  dump_stack();
  BUG();
}

CASE(no_return, "", "") {
  give_up();  // never returns
}

CASE(underrun, "", "") {
  struct parcel* parcel = NULL;
  for (int tries = 0; tries < 1000 && !(is_kfence_address(parcel) && PAGE_ALIGNED(parcel)); ++tries) {
    kfree(parcel);
    msleep(2);
    parcel = kmalloc(sizeof *parcel, GFP_KERNEL);
  }
  parcel = hidden(parcel - 1);
  KEEP(parcel->price);
}

CASE(use_after_free, "", "") {
  struct parcel* parcel = NULL;
  for (int tries = 0; tries < 1000 && !is_kfence_address(parcel); ++tries) {
    kfree(parcel);
    msleep(2);
    parcel = kmalloc(sizeof *parcel, GFP_KERNEL);  // allocates
  }
  kfree(parcel);  // frees
  parcel = hidden(parcel);
  KEEP(parcel->price);
}

static int hold(void* lock) {
  mutex_lock(lock);
  while (!kthread_should_stop()) msleep_interruptible(1000000);
  return 0;
}

CASE(hung_task, "", "") {
  struct parcel* parcel = NEW(struct parcel);
  mutex_init(&parcel->lock);
  kthread_run(hold, &parcel->lock, "the holder");
  while (!mutex_is_locked(&parcel->lock)) msleep(1);
  strscpy(current->comm, "a b c", sizeof current->comm);
  mutex_lock(&parcel->lock);  // waits
  KEEP(parcel->price);
}
