// More of the same, which the rules were not fitted to. Their figure is reported apart.
#include <linux/blkdev.h>
#include <linux/completion.h>
#include <linux/fs.h>
#include <linux/list_sort.h>
#include <linux/mnt_idmapping.h>
#include <linux/net.h>
#include <linux/netdevice.h>
#include <linux/pagemap.h>
#include <linux/scatterlist.h>
#include <linux/semaphore.h>
#include <linux/skbuff.h>
#include <linux/slab.h>
#include <linux/timer.h>

#include "cases.h"

struct route {
  long metric, hops;
  struct {
    struct route* via;
    long (*cost)(struct route*);
  } next;
  struct list_head peers;
};

static int in_no_order(void* unused, const struct list_head* a, const struct list_head* b) { return 0; }

CASE(bytes_of_inode, "^inode", "NULL") { KEEP(inode_get_bytes(NOTHING)); }
CASE(parent_of_dentry, "^dentry", "freed memory") { KEEP(dget_parent(FREED)); }
CASE(trim_packet, "^skb", "no canonical") { skb_trim(GARBAGE, 0); }
CASE(clone_packet, "^skb", "user address") { KEEP(skb_clone(USERS, GFP_KERNEL)); }
CASE(socket_bind, "->bind", "NULL") {
  struct socket* socket = NEW(struct socket);
  socket->ops = NEW(struct proto_ops);
  KEEP(kernel_bind(socket, (void*)NEW(struct sockaddr), 16));
}
CASE(drop_object, "^kobj", "freed memory") { kobject_put(FREED); }
CASE(path_of_object, "parent", "no canonical") {
  struct kobject* object = NEW(struct kobject);
  object->name = "leaf";
  object->parent = GARBAGE;
  KEEP(kobject_get_path(object, GFP_KERNEL));
}
CASE(tree_first, "->rb_node|^n", "error pointer") {
  struct rb_root* root = NEW(struct rb_root);
  root->rb_node = FAILED;
  KEEP(rb_first(hidden(root)));
}
CASE(tree_previous, "->rb_left|^node", "list") {
  struct rb_node* node = NEW(struct rb_node);
  node->rb_left = UNLINKED;
  KEEP(rb_prev(node));
}
CASE(device_statistics, "->netdev_ops|^ops", "NULL") {
  KEEP(dev_get_stats(NEW(struct net_device), NEW(struct rtnl_link_stats64)));
}
CASE(detach_device, "^dev", "NULL") { netif_device_detach(NOTHING); }
CASE(release_semaphore, "^sem", "NULL") { up(NOTHING); }
CASE(complete_everybody, "^x", "user address") { complete_all(USERS); }
CASE(mapping_of_folio, "^folio", "NULL") { KEEP(folio_mapping(NOTHING)); }
CASE(grab_inode, "^inode", "freed memory") { KEEP(igrab(FREED)); }
CASE(flag_of_queue, "^q", "NULL") { blk_queue_flag_set(1, NOTHING); }
CASE(permission, "->i_sb", "NULL") { KEEP(generic_permission(&nop_mnt_idmap, NEW(struct inode), MAY_READ)); }
CASE(count_segments, "^sg", "no canonical") { KEEP(sg_nents(GARBAGE)); }
CASE(sort_list, "->next|^list", "list") {
  struct list_head* head = NEW(struct list_head);
  head->prev = NEW(struct list_head);
  head->next = UNLINKED;
  list_sort(NULL, head, in_no_order);
}
CASE(change_timer, "^timer", "freed memory") { KEEP(mod_timer(FREED, jiffies + HZ)); }

CASE(unchecked_open, "^file", "error pointer") {
  struct file* file = filp_open("/no/such/file", O_RDONLY, 0);
  KEEP(file->f_pos);
}
CASE(next_hop, "next.via", "NULL") {
  struct route* route = NEW(struct route);
  KEEP(route->metric + route->next.via->metric);
}
CASE(cost_of_hop, "next.cost", "NULL") {
  struct route* route = NEW(struct route);
  KEEP(route->next.cost(route) + route->hops);
}
CASE(metric_per_hop, "->hops", "zero") {
  struct route* route = NEW(struct route);
  KEEP(route->metric % route->hops);
}
