// Each case gives the kernel an object with one thing broken.
#include <linux/device.h>
#include <linux/etherdevice.h>
#include <linux/fs.h>
#include <linux/idr.h>
#include <linux/mnt_idmapping.h>
#include <linux/reciprocal_div.h>
#include <linux/sched/mm.h>
#include <linux/seq_file.h>
#include <linux/statfs.h>
#include <net/sock.h>

#include "cases.h"

typedef char Line[64];

struct gadget {
  long id, total, parts;
  char* name;
  struct mutex lock;
  spinlock_t spin;
  struct rw_semaphore semaphore;
  struct completion done;
  struct hlist_node link;
  struct gadget *local, *remote;
  struct gadget* slots[4];
  int (*check)(struct gadget*);
};

static struct inode* inode_on(void* super_block, unsigned links) {
  struct inode* inode = NEW(struct inode);
  inode->i_sb = super_block;
  inode->__i_nlink = links;
  return inode;
}

static struct socket* socket_with(void* operations) {
  struct socket* socket = NEW(struct socket);
  socket->ops = operations;
  return socket;
}

static int sync_nothing(struct file* file, loff_t start, loff_t end, int only_data) { return 0; }

CASE(socket_of_sock, "->sk_socket", "NULL") { KEEP(sk_capable(NEW(struct sock), CAP_NET_ADMIN)); }
CASE(drop_link, "->i_sb", "NULL") { drop_nlink(inode_on(NULL, 1)); }
CASE(clear_link, "->i_sb", "freed memory") { clear_nlink(inode_on(FREED, 1)); }
CASE(set_link, "->i_sb", "error pointer") { set_nlink(inode_on(ERR_PTR(-4000), 0), 1); }
CASE(add_link, "->i_sb", "user address") { inc_nlink(inode_on(USERS, 0)); }
CASE(needs_sync, "->i_sb", "no canonical") { KEEP(inode_needs_sync(inode_on(GARBAGE, 1))); }
CASE(time_of_inode, "->i_sb", "NULL") { KEEP(current_time(inode_on(NULL, 1)).tv_sec); }
CASE(owner_of_inode, "->i_sb", "NULL") { KEEP(inode_owner_or_capable(&nop_mnt_idmap, inode_on(NULL, 1))); }
CASE(seek_mapping, "->f_mapping", "NULL") { KEEP(generic_file_llseek(NEW(struct file), 0, SEEK_SET)); }

CASE(seek_host, "->host", "NULL") {
  struct file* file = NEW(struct file);
  file->f_mapping = NEW(struct address_space);
  KEEP(generic_file_llseek(file, 0, SEEK_SET));
}

CASE(seek_operations, "->f_op", "NULL") {
  struct file* file = NEW(struct file);
  file->f_mode = FMODE_LSEEK;
  KEEP(vfs_llseek(file, 0, SEEK_SET));
}

CASE(seek_method, "->llseek", "NULL") {
  struct file* file = NEW(struct file);
  file->f_mode = FMODE_LSEEK;
  file->f_op = NEW(struct file_operations);
  KEEP(vfs_llseek(file, 0, SEEK_SET));
}

CASE(sync_mapping, "->f_mapping", "list") {
  static const struct file_operations operations = {.fsync = sync_nothing};
  struct file* file = NEW(struct file);
  file->f_op = &operations;
  file->f_mapping = UNLINKED;
  KEEP(vfs_fsync(file, 0));
}

CASE(stat_buffer, "^stat", "user address") {
  struct super_block* super_block = NEW(struct super_block);
  super_block->s_user_ns = &init_user_ns;
  generic_fillattr(&nop_mnt_idmap, 0, inode_on(super_block, 1), USERS);
  KEEP(0);
}

CASE(statfs_super_block, "->d_sb", "NULL") {
  struct path path = {.dentry = NEW(struct dentry)};
  KEEP(vfs_statfs(&path, NEW(struct kstatfs)));
}

CASE(path_text, "->dentry", "NULL") { KEEP(d_path(NEW(struct path), hidden(NEW(Line)), 64)); }

CASE(path_reference, "->dentry", "freed memory") {
  struct path path = {.dentry = FREED};
  path_get(&path);
}

CASE(socket_name, "->ops", "NULL") { KEEP(kernel_getsockname(socket_with(NULL), (void*)NEW(struct sockaddr))); }
CASE(socket_listen, "->listen", "NULL") { KEEP(kernel_listen(socket_with(NEW(struct proto_ops)), 1)); }
CASE(socket_shutdown, "->ops", "list") { KEEP(kernel_sock_shutdown(socket_with(UNLINKED), SHUT_RD)); }
CASE(put_packet, "^skb", "NULL") { KEEP(skb_put(NOTHING, 4)); }
CASE(pull_packet, "^skb", "no canonical") { KEEP(skb_pull(GARBAGE, 4)); }

CASE(queue_packet, "prev", "NULL") {
  skb_queue_tail(NEW(struct sk_buff_head), NEW(struct sk_buff));
  KEEP(0);
}

CASE(dequeue_packet, "->next|^skb", "list") {
  struct sk_buff_head* queue = NEW(struct sk_buff_head);
  queue->next = UNLINKED;
  KEEP(skb_dequeue(queue));
}

CASE(carrier, "^dev", "NULL") {
  netif_carrier_on(NOTHING);
  KEEP(0);
}

CASE(driver_name, "->driver|^drv", "freed memory") {
  struct device* device = NEW(struct device);
  device->driver = FREED;
  KEEP(dev_driver_string(device));
}

CASE(object_reference, "^kobj", "error pointer") { KEEP(kobject_get(FAILED)); }

CASE(tree_next, "->rb_right|^node", "freed memory") {
  struct rb_node* node = NEW(struct rb_node);
  node->rb_right = FREED;
  KEEP(rb_next(node));
}

CASE(sequence_buffer, "->buf", "NULL") {
  struct seq_file* sequence = NEW(struct seq_file);
  sequence->size = 100;
  seq_putc(sequence, 'x');
  KEEP(0);
}

CASE(task_of_pid, "^pid", "no canonical") { KEEP(pid_task(GARBAGE, PIDTYPE_PID)); }
CASE(number_of_pid, "^ns", "freed memory") { KEEP(pid_nr_ns(task_pid(current), FREED)); }
CASE(memory_of_task, "^task", "NULL") { KEEP(get_task_mm(NOTHING)); }
CASE(wake_task, "^p", "user address") { KEEP(wake_up_process(USERS)); }
CASE(array_load, "^xa|->xa", "NULL") { KEEP(xa_load(NOTHING, 3)); }
CASE(id_lookup, "^idr", "user address") { KEEP(idr_find(USERS, 3)); }
CASE(reciprocal, "^d", "zero") { KEEP(reciprocal_value((long)NOTHING).m); }

// Here the fault is about a variable of the caller.

static noinline void lock_gadget(struct gadget* g) {
  mutex_lock(&g->lock);
  KEEP(g->id);
}
CASE(lock_mutex, "^g", "NULL") { lock_gadget(NOTHING); }

CASE(lock_spinlock, "->remote", "NULL") {
  struct gadget* g = NEW(struct gadget);
  spin_lock(&g->remote->spin);
  KEEP(g->id);
}

CASE(lock_semaphore, "^g", "error pointer") {
  struct gadget* g = FAILED;
  down_read(&g->semaphore);
  KEEP(g->id);
}

CASE(complete_gadget, "->local", "freed memory") {
  struct gadget* g = NEW(struct gadget);
  g->local = FREED;
  complete(&g->local->done);
  KEEP(g->id);
}

CASE(length_of_name, "->name", "NULL") {
  struct gadget* g = NEW(struct gadget);
  KEEP(strlen(g->name) + g->id);
}

// And here it is in the module itself.

static noinline long credits(struct gadget* c) { return c->local->total + c->remote->total; }
CASE(second_of_two, "->remote", "NULL") {
  struct gadget* c = NEW(struct gadget);
  c->local = c;
  KEEP(credits(c));
}

CASE(first_of_two, "->local", "NULL") {
  struct gadget* c = NEW(struct gadget);
  c->remote = c;
  KEEP(credits(c));
}

CASE(unlink_twice, "pprev", "list") {
  struct gadget* g = NEW(struct gadget);
  hlist_add_head(&g->link, NEW(struct hlist_head));
  hlist_del(&g->link);
  g = hidden(g);
  hlist_del(&g->link);
}

CASE(slot_by_index, "->slots\\[i\\]", "NULL") {
  struct gadget* g = NEW(struct gadget);
  long i = (long)hidden((void*)2);
  KEEP(g->slots[i]->parts + i);
}

CASE(share_of_total, "->parts", "zero") {
  struct gadget* g = NEW(struct gadget);
  KEEP(g->total / g->parts);
}

CASE(own_method, "->check", "NULL") {
  struct gadget* g = NEW(struct gadget);
  KEEP(g->check(g));
}
