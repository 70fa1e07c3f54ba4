// SPDX-License-Identifier: GPL-2.0
// A module whose locks the tasks of tests/guest/waits.sh and stuck.sh take. A write to /proc/probeline_waits is a list
// of steps, each a letter and a number. Each step waits on a line that ends in its name.
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/uaccess.h>

static struct mutex mutexes[4];
static DECLARE_RWSEM(table_lock);
static DECLARE_COMPLETION(is_ready);
static unsigned int work_time;

static noinline void spin_for(unsigned int milliseconds) {
  const unsigned long end = jiffies + msecs_to_jiffies(milliseconds);
  while (time_before(READ_ONCE(jiffies), end)) {
    for (volatile int count = 0; count < 100000; ++count) continue;  // spin
    cond_resched();
  }
}

static void do_work(struct work_struct* work) {
  msleep(work_time);  // work
  WRITE_ONCE(work_time, 0);
}
static DECLARE_WORK(work, do_work);

// The log says who has what, for the test to hold the answer against.
static int take_step(char letter, unsigned int number) {
  struct mutex* mutex = &mutexes[number % ARRAY_SIZE(mutexes)];
  if (letter == 'm' && mutex_lock_killable(mutex) != 0) return -EINTR;  // mutex
  if (letter == 'm') pr_info("waits: %d has mutex %u\n", current->pid, number);
  if (letter == 'M') mutex_unlock(mutex);
  if (letter == 'w') down_write(&table_lock);  // writer
  if (letter == 'W') up_write(&table_lock);
  if (letter == 'r') down_read(&table_lock);  // reader
  if (letter == 'R') up_read(&table_lock);
  if (letter == 'c') wait_for_completion(&is_ready);  // completion
  if (letter == 'C') complete(&is_ready);
  if (letter == 't') wait_for_completion_timeout(&is_ready, msecs_to_jiffies(number));  // timeout
  if (letter == 's') msleep_interruptible(number);                                      // sleep
  if (letter == 'b') spin_for(number);
  if (letter == 'q') {
    work_time = number;
    schedule_work(&work);
    flush_work(&work);
  }
  return 0;
}

static ssize_t take_steps(struct file* file, const char __user* text, size_t size, loff_t* offset) {
  char steps[64] = "";
  char letter;
  unsigned int number;
  int length;
  if (size >= sizeof steps || copy_from_user(steps, text, size) != 0) return -EINVAL;
  for (const char* next = steps; sscanf(next, " %c%u%n", &letter, &number, &length) == 2; next += length) {
    if (take_step(letter, number) != 0) return -EINTR;
  }
  return size;
}

static int __init start(void) {
  static const struct proc_ops operations = {.proc_write = take_steps};
  for (int index = 0; index < ARRAY_SIZE(mutexes); ++index) mutex_init(&mutexes[index]);
  return proc_create("probeline_waits", 0200, NULL, &operations) != NULL ? 0 : -ENOMEM;
}
module_init(start);

static void __exit stop(void) { remove_proc_entry("probeline_waits", NULL); }
module_exit(stop);

MODULE_DESCRIPTION("Waits for the tests of probeline");
MODULE_LICENSE("GPL");
