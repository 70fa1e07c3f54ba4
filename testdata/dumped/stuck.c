// Tasks that wait for mutexes: a chain that ends at a sleeper, and a deadlock of two. Each stuck_task_ case is a
// process.
#include <linux/delay.h>
#include <linux/mutex.h>
#include <linux/sched.h>

#include "truth.h"

struct volume {
  long blocks;
  struct mutex lock;
};

static DEFINE_MUTEX(firmware_lock);
static DEFINE_MUTEX(config_lock);
static struct volume first = {.lock = __MUTEX_INITIALIZER(first.lock)};
static struct volume second = {.lock = __MUTEX_INITIALIZER(second.lock)};

static struct task_struct* waiters[4];
static atomic_t waiter_count;

#define HOLDS(mutex) pr_err("truth: holds %d=0x%px\n", current->pid, mutex)
#define NEXT_LINE_WAITS(mutex) announce_wait(mutex, #mutex, __func__, __LINE__ + 1)

// It returns once another task has the mutex, so the order in which the tasks start does not matter.
static void announce_wait(struct mutex* mutex, const char* access, const char* function, int line) {
  while (!mutex_is_locked(mutex)) msleep(10);
  pr_err("truth: waits %d=0x%px %s %s %d %s\n", current->pid, mutex, current->comm, function, line, access);
  WRITE_ONCE(waiters[atomic_fetch_inc(&waiter_count)], current);
}

CASE(stuck_task_loader, "", "") {
  mutex_lock(&firmware_lock);
  HOLDS(&firmware_lock);
  msleep_interruptible(100000000);
  mutex_unlock(&firmware_lock);
}

noinline void firmware_query(void) {
  NEXT_LINE_WAITS(&firmware_lock);
  mutex_lock(&firmware_lock);
  mutex_unlock(&firmware_lock);
}

CASE(stuck_task_setter, "", "") {
  mutex_lock(&config_lock);
  HOLDS(&config_lock);
  firmware_query();
  mutex_unlock(&config_lock);
}

CASE(stuck_task_getter, "", "") {
  NEXT_LINE_WAITS(&config_lock);
  mutex_lock(&config_lock);
  mutex_unlock(&config_lock);
}

noinline void volume_move(struct volume* from, struct volume* to, long blocks) {
  mutex_lock(&from->lock);
  HOLDS(&from->lock);
  NEXT_LINE_WAITS(&to->lock);
  mutex_lock(&to->lock);
  from->blocks -= blocks;
  to->blocks += blocks;
  mutex_unlock(&to->lock);
  mutex_unlock(&from->lock);
}

CASE(stuck_task_mover, "", "") { volume_move(&first, &second, NUMBER(10)); }
CASE(stuck_task_returner, "", "") { volume_move(&second, &first, NUMBER(20)); }

// It returns once all have waited for a second.
CASE(stuck, "", "") {
  while (!READ_ONCE(waiters[ARRAY_SIZE(waiters) - 1])) msleep(10);
  msleep(1000);
}
