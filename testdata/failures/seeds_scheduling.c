// Seeds of priorities, scheduling policies and futexes.
#include "seed.h"

#include <linux/futex.h>

enum { DEADLINE_POLICY = 6, IO_OF_PROCESS = 1, IO_CLASS_SHIFT = 13 };

struct attributes {
  uint32_t size, policy;
  uint64_t flags;
  int32_t nice, priority;
  uint64_t runtime, deadline, period;
  uint32_t least_use, most_use;
};

SEED(getpriority, getpriority, "e3 i") { CALL(PRIO_PROCESS, getpid()); }
SEED(setpriority, setpriority, "e1 i") {
  if (spoiled("of another")) {
    int pid = sleeper();
    become_user();
    CALL(PRIO_PROCESS, pid, 5);
  }
  CALL(PRIO_PROCESS, getpid(), -5);
}
SEED(ioprio_get, ioprio_get, "e1 i") { CALL(IO_OF_PROCESS, getpid()); }
SEED(ioprio_set, ioprio_set, "e1 i l") { CALL(IO_OF_PROCESS, getpid(), 1 << IO_CLASS_SHIFT); }
SEED(ioprio_set_other, ioprio_set, "-") { CALL(IO_OF_PROCESS, sleeper(), 2 << IO_CLASS_SHIFT); }
SEED(sched_setscheduler, sched_setscheduler, "i e8 w1") { CALL(sleeper(), SCHED_FIFO, INT(1)); }
SEED(sched_getscheduler, sched_getscheduler, "i") { CALL(0); }
SEED(sched_setparam, sched_setparam, "i p") { CALL(sleeper(), INT(0)); }
SEED(sched_getparam, sched_getparam, "i p") { CALL(0, buffer); }
SEED(sched_setattr, sched_setattr, "i w6 f") {
  struct attributes* attributes = (void*)buffer;
  *attributes = (struct attributes){sizeof *attributes, SCHED_OTHER, .nice = -1};
  if (spoiled("clamp in a short structure")) attributes->size = 48, attributes->flags = 0x20;
  if (spoiled("unknown field")) attributes->size += 8, buffer[sizeof *attributes] = 1;
  CALL(sleeper(), attributes, 0);
}
SEED(set_deadline, sched_setattr, "-") {
  struct attributes attributes = {sizeof attributes, DEADLINE_POLICY, .runtime = 1000000, .deadline = 10000000};
  if (spoiled("no deadline")) attributes.deadline = 0;
  if (spoiled("all the time")) attributes.runtime = attributes.deadline;
  CALL(sleeper(), &attributes, 0);
}
SEED(sched_getattr, sched_getattr, "i a l f") { CALL(0, buffer, sizeof(struct attributes), 0); }
SEED(sched_setaffinity, sched_setaffinity, "i l q1") { CALL(sleeper(), 8, LONG(1)); }
SEED(sched_getaffinity, sched_getaffinity, "i n p") { CALL(0, 1024, buffer); }
SEED(sched_get_priority_max, sched_get_priority_max, "e1") { CALL(SCHED_FIFO); }
SEED(sched_get_priority_min, sched_get_priority_min, "e1") { CALL(SCHED_FIFO); }
SEED(sched_rr_get_interval, sched_rr_get_interval, "i p") { CALL(0, buffer); }

static int* word(int value) { return memcpy(pages(1), &value, sizeof value); }

static int* read_only_word(void) {
  int* address = word(0);
  must(mprotect(address, PAGE, PROT_READ));
  return address;
}

// A wait cannot succeed without another task, so a wake is the valid call for those too.
SEED(futex_wake_shared, futex, "a") {
  int* address = spoiled("read-only memory") ? read_only_word() : word(0);
  if (spoiled("unknown operation")) CALL(address, 99);
  if (spoiled("real-time clock")) CALL(address, FUTEX_WAKE | FUTEX_CLOCK_REALTIME, 1);
  if (spoiled("wait for another value")) CALL(address, FUTEX_WAIT, 1, NULL);
  if (spoiled("wait at an unmapped word")) CALL(UNMAPPED, FUTEX_WAIT_PRIVATE, 1, NULL);
  if (spoiled("wait until the past")) CALL(address, FUTEX_WAIT_BITSET, 0, LONGS(0, 1), NULL, -1);
  if (spoiled("wait for a bad time")) CALL(address, FUTEX_WAIT, 0, LONGS(0, -1));
  if (spoiled("wait for an unmapped time")) CALL(address, FUTEX_WAIT, 0, UNMAPPED);
  if (spoiled("wait for no bits")) CALL(address, FUTEX_WAIT_BITSET, 0, NULL, NULL, 0);
  if (spoiled("wait to move to itself")) CALL(address, FUTEX_WAIT_REQUEUE_PI, 0, NULL, address);
  CALL(address, FUTEX_WAKE, 1);
}
SEED(futex_wake_bits, futex, "a - - - - l") { CALL(word(0), FUTEX_WAKE_BITSET_PRIVATE, 1, NULL, NULL, 1); }
SEED(futex_move, futex, "a - l l a l") { CALL(word(0), FUTEX_CMP_REQUEUE_PRIVATE, 1, 1, word(0), 0); }
SEED(futex_move_owned, futex, "- - l - p") {
  int* address = word(0);
  CALL(address, FUTEX_CMP_REQUEUE_PI, 1, 1, spoiled("to itself") ? address : word(0), 0);
}
SEED(futex_wake_and_change, futex, "- - - - a") {
  int operation = spoiled("unknown change") ? 7 << 28 : spoiled("unknown comparison") ? 15 << 24 : 0;
  CALL(word(0), FUTEX_WAKE_OP_PRIVATE, 1, 1, spoiled("read-only memory") ? read_only_word() : word(0), operation);
}
SEED(futex_lock, futex, "a") {
  int owner = 0;
  if (spoiled("held by itself")) owner = gettid();
  if (spoiled("held by nobody")) owner = NO_PROCESS;
  if (spoiled("held by a kernel thread")) owner = 2;
  if (spoiled("held by a zombie")) owner = zombie();
  if (spoiled("held by another")) owner = sleeper();
  CALL(word(owner), FUTEX_TRYLOCK_PI_PRIVATE);
}
SEED(futex_unlock, futex, "w1") { CALL(word(gettid()), FUTEX_UNLOCK_PI_PRIVATE); }
SEED(futex_wake, futex_wake, "a n - f8") { CALL(word(0), 1, 1, FUTEX_32); }
SEED(futex_requeue, futex_requeue, "w6 f l") {
  struct futex_waitv waiters[2] = {{0, (long)word(0), FUTEX_32}, {0, (long)word(0), FUTEX_32}};
  CALL(spoiled("no waiters") ? NULL : waiters, 0, 1, 1);
}
SEED(set_robust_list, set_robust_list, "- l") { CALL(buffer, sizeof(struct robust_list_head)); }
SEED(get_robust_list, get_robust_list, "i p p") { CALL(sleeper(), buffer, buffer); }
