// A livepatch after which no folder can be removed.
#include <linux/livepatch.h>
#include <linux/module.h>

static int refuse(void) { return -EBUSY; }

static struct klp_func functions[] = {{.old_name = "vfs_rmdir", .new_func = refuse}, {}};
static struct klp_object images[] = {{.funcs = functions}, {}};
static struct klp_patch patch = {.mod = THIS_MODULE, .objs = images};

static int start(void) { return klp_enable_patch(&patch); }
static void stop(void) {}

module_init(start);
module_exit(stop);
MODULE_INFO(livepatch, "Y");
MODULE_DESCRIPTION("Replaces vfs_rmdir");
MODULE_LICENSE("GPL");
