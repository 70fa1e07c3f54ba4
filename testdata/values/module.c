// Runs every case once, in the kernel, when "from user" and a NUL are written to /proc/probeline_values.
#include <linux/module.h>
#include <linux/proc_fs.h>

#include "values.h"

static ssize_t run_on_write(struct file* file, const char __user* text, size_t size, loff_t* position) {
  run_all((const char __force*)text);
  return size;
}

static const struct proc_ops operations = {.proc_write = run_on_write};

static int __init values_init(void) { return proc_create("probeline_values", 0200, NULL, &operations) ? 0 : -ENOMEM; }
static void __exit values_exit(void) { remove_proc_entry("probeline_values", NULL); }

module_init(values_init);
module_exit(values_exit);
MODULE_DESCRIPTION("Known values for probeline's tests");
MODULE_LICENSE("GPL");
