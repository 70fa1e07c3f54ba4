// Hash lists, trees, chains and counts that are used against their rules.
#include <linux/delay.h>
#include <linux/kref.h>
#include <linux/notifier.h>
#include <linux/rbtree.h>
#include <linux/rwsem.h>
#include <linux/xarray.h>

#include "card.h"

struct port_table {
  long generation;
  struct rw_semaphore sem;
  struct xarray by_number;
  struct rb_root by_address;
  struct hlist_head bucket;
  struct list_head pending, expired;
  struct work_struct reaper;
};

struct port {
  int number;
  struct kref ref;
  struct port_table* table;
  struct hlist_node hash;
  struct rb_node tree;
  struct list_head link;
  struct notifier_block listener;
};

static noinline void port_unhash(struct port* port) {
  hlist_del(&port->hash);  // unhash_twice
  port->number = -1;
}

// logs: [Uu]nable to handle|general protection
// broken: pprev|port->hash
// with X86: general_protection
CASE(unhash_twice, "page_fault", "") {
  struct port* port = NEW(struct port);
  hlist_add_head(&port->hash, &NEW(struct port_table)->bucket);
  port_unhash(port);
  port_unhash(port);
}

static noinline void port_expire_all(struct port_table* table) {
  ++table->generation;
  list_splice_tail_init(&table->pending, &table->expired);  // splice_to_zeroed_head
}

// logs: NULL pointer dereference|null-ptr-deref
// broken: prev|table->expired
CASE(splice_to_zeroed_head, "null_dereference", "") {
  struct port_table* table = NEW(struct port_table);
  INIT_LIST_HEAD(&table->pending);
  list_add(&NEW(struct port)->link, &table->pending);
  port_expire_all(table);
}

static void port_reap(struct work_struct* work) {
  struct port_table* table = container_of(work, struct port_table, reaper);
  struct port *port, *following;
  list_for_each_entry_safe(port, following, &table->pending, link) {
    list_move(&port->link, &table->expired);  // move_in_worker
    ++table->generation;
  }
}

// The worker dies, so there is nothing to flush.
// logs: list_del corruption. next->prev should be
// fact: next->prev
CASE(move_in_worker, "list_corruption", "DEBUG_LIST") {
  struct port_table* table = NEW(struct port_table);
  struct port* last = NEW(struct port);
  INIT_LIST_HEAD(&table->pending);
  INIT_LIST_HEAD(&table->expired);
  list_add_tail(&NEW(struct port)->link, &table->pending);
  list_add_tail(&last->link, &table->pending);
  INIT_LIST_HEAD(&last->link);
  INIT_WORK(&table->reaper, port_reap);
  queue_work(alloc_ordered_workqueue("port_reaper", 0), &table->reaper);
  msleep(700);
}

static void port_release(struct kref* ref) { container_of(ref, struct port, ref)->number = -1; }

static noinline void port_disconnect(struct port* port) {
  port->table = NULL;
  kref_put(&port->ref, port_release);  // drop_released_port
}

// The kernel warns of an underflow only once.
// logs: refcount_t: underflow
// broken: port->ref|refcount|^kref|^r
// fact: underflow
CASE(drop_released_port, "refcount", "own_boot") {
  struct port* port = NEW(struct port);
  kref_init(&port->ref);
  kref_put(&port->ref, port_release);
  port_disconnect(port);
  KEEP(port->number);
}

static ATOMIC_NOTIFIER_HEAD(port_events);

static int port_event(struct notifier_block* block, unsigned long event, void* data) { return NOTIFY_DONE; }

static noinline int port_resume(struct port* port) {
  port->listener.notifier_call = port_event;
  return atomic_notifier_chain_register(&port_events, &port->listener);  // listen_twice
}

// logs: already registered
// fact: already registered
CASE(listen_twice, "warning", "") {
  struct port* port = NEW(struct port);
  KEEP(port_resume(port));
  KEEP(port_resume(port));
}

static noinline long port_generation(struct port* port) {
  long generation;
  down_read(&port->table->sem);  // read_lock_of_null
  generation = port->table->generation;
  up_read(&port->table->sem);
  return generation;
}

// logs: NULL pointer dereference|null-ptr-deref
// broken: port->table|sem|sem->count
CASE(read_lock_of_null, "null_dereference", "") { KEEP(port_generation(NEW(struct port))); }

static noinline int port_neighbour(struct port* port) {
  struct port* neighbour = xa_load(&port->table->by_number, port->number + 1);  // look_up_in_freed
  return neighbour ? neighbour->number : -ENOENT;
}

// logs: [Uu]nable to handle|general protection
// broken: port->table|by_number|xa
// with X86: general_protection
CASE(look_up_in_freed, "page_fault", "") {
  struct port* port = NEW(struct port);
  port->table = FREED;
  KEEP(port_neighbour(port));
}

static noinline void port_forget_address(struct port* port) {
  rb_erase(&port->tree, &port->table->by_address);  // erase_from_no_tree
  RB_CLEAR_NODE(&port->tree);
}

// logs: NULL pointer dereference|null-ptr-deref
// broken: port->table|by_address|root
CASE(erase_from_no_tree, "null_dereference", "") { port_forget_address(NEW(struct port)); }
