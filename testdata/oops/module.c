#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/uaccess.h>

#include "cases.h"

volatile long sink;

noinline void* hidden(void* pointer) {
  OPTIMIZER_HIDE_VAR(pointer);
  return pointer;
}

#define LISTED(name) void case_##name(void);
#include "list.h"
#undef LISTED

static ssize_t run_on_write(struct file* file, const char __user* text, size_t size, loff_t* position) {
  char wanted[64] = "";
  if (size >= sizeof wanted || copy_from_user(wanted, text, size)) return -EINVAL;
#define LISTED(name) \
  if (sysfs_streq(wanted, #name)) case_##name();
#include "list.h"
  return size;
}

static const struct proc_ops operations = {.proc_write = run_on_write};

static int __init oops_init(void) { return proc_create("probeline_oops", 0200, NULL, &operations) ? 0 : -ENOMEM; }

module_init(oops_init);
MODULE_DESCRIPTION("Known oopses for probeline's tests");
MODULE_LICENSE("GPL");
