// Reports that are no fault.
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/kfence.h>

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

CASE(hung_task, "", "") {
  struct parcel* parcel = NEW(struct parcel);
  mutex_init(&parcel->lock);
  mutex_lock(&parcel->lock);
  mutex_lock(&parcel->lock);  // waits
  KEEP(parcel->price);
}
