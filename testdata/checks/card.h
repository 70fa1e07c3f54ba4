// The made-up driver whose mistakes the kernel's checks report.
//
// A case is CASE(name, "kind", "needs"), and the line to blame ends in a comment that is its name. The needs are
// options of the kernel's configuration, with `!` before one that has to be off, and `own_boot` if the case ends the
// kernel or needs one that has reported nothing yet. Comments right above a case tell tests/guest/checks.sh more:
//
//   logs: REGEX        The kernel's report has this, or else the case went wrong.
//   broken: REGEX      If the answer has a culprit, one of its names ends in this.
//   fact: REGEX        The answer has this outside its frames. There may be several.
//   with OPTION: KIND  The kind on a kernel that has this option.
//   boots: ARGUMENTS   For the kernel's command line, in a boot of its own.
#pragma once

#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/spinlock.h>
#include <linux/timer.h>
#include <linux/workqueue.h>

#include "cases.h"

// A number that the compiler does not know, as if a device or a user had given it.
#define GIVEN(number) ((long)hidden((void*)(long)(number)))
#define BUFFER(size) hidden(kzalloc(size, GFP_KERNEL))

struct card;

struct card_operations {
  int (*reset)(struct card* card);
};

struct card_settings {
  int speed, duplex;
  struct rcu_head rcu;
};

struct card_request {
  u32 tag, length;
  struct list_head node;
  struct card* card;
  u8 payload[48];
};

struct card {
  int id;
  unsigned flags;
  char* label;
  char name[16];
  u8 serial[8];
  u32 channel_errors[4];
  long sent, completed;
  bool is_online;
  refcount_t users;
  struct mutex lock, firmware_lock;
  spinlock_t queue_lock;
  struct list_head queue, done;
  struct card_request* active;
  struct card* peer;
  struct card_settings __rcu* settings;
  const struct card_operations* operations;
  void* firmware;
  void __iomem* registers;
  struct timer_list watchdog;
  struct work_struct reset_work;
};

static inline struct card* card_create(void) {
  struct card* card = NEW(struct card);
  card->id = 3;
  strscpy(card->name, "card3", sizeof card->name);
  refcount_set(&card->users, 1);
  mutex_init(&card->lock);
  mutex_init(&card->firmware_lock);
  spin_lock_init(&card->queue_lock);
  INIT_LIST_HEAD(&card->queue);
  INIT_LIST_HEAD(&card->done);
  return hidden(card);
}

static inline struct card_request* card_queue_request(struct card* card) {
  struct card_request* request = NEW(struct card_request);
  request->card = card;
  list_add_tail(&request->node, &card->queue);
  return hidden(request);
}
