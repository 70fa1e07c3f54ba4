// A driver of cards, with one bug for each case. Callers use their variables after the call, as real code mostly does.
#include <linux/list.h>
#include <linux/mutex.h>

#include "truth.h"

struct label {
  long serial;
  int width, height;
};

struct bus {
  long number;
  struct mutex lock;
};

struct card {
  int id;
  unsigned short vendor;
  bool is_ready;
  char name[16];
  long temperature;
  struct label* label;
  struct bus* bus;
  int (*notify)(struct card* card, int events);
  unsigned int sector_size;
};

struct extent {
  long start, length;
};

struct request {
  int tag;
  long length;
  struct list_head node;
};

struct ring {
  int number;
  unsigned int used, size;
  struct list_head pending;
};

static int ignore_events(struct card* card, int events) { return 0; }

static noinline struct card* new_card(void) {
  struct card* card = NEW(struct card);
  *card = (struct card){.id = 7, .vendor = 6900, .is_ready = true, .name = "card7", .temperature = -12};
  card->label = NEW(struct label);
  card->bus = NEW(struct bus);
  card->notify = ignore_events;
  card->sector_size = 512;
  mutex_init(&card->bus->lock);
  return card;
}

static noinline struct request* new_request(int tag, long length) {
  struct request* request = NEW(struct request);
  request->tag = tag;
  request->length = length;
  return request;
}

static noinline struct ring* new_ring(void) {
  struct ring* ring = NEW(struct ring);
  *ring = (struct ring){.number = 3, .used = 20, .size = 64};
  INIT_LIST_HEAD(&ring->pending);
  return ring;
}

static noinline void tell_card(struct card* card) {
  OBJECT(card), MEMBER(card->id), MEMBER(card->vendor), MEMBER(card->is_ready), TEXT_MEMBER(card->name);
  MEMBER(card->temperature), MEMBER(card->label), MEMBER(card->bus), MEMBER(card->notify), MEMBER(card->sector_size);
}

static noinline void tell_request(struct request* request) {
  OBJECT(request), MEMBER(request->tag), MEMBER(request->length);
  MEMBER(request->node.next), MEMBER(request->node.prev);
}

static noinline void tell_ring(struct ring* ring) {
  OBJECT(ring), MEMBER(ring->number), MEMBER(ring->used), MEMBER(ring->size);
  MEMBER(ring->pending.next), MEMBER(ring->pending.prev);
}

// A member is NULL, and was loaded two frames above the fault.

noinline int label_width(struct label* label, int margin) {
  VARIABLE(label), VARIABLE(margin);
  NEXT_LINE_CRASHES();
  return label->width + 2 * margin;
}

noinline int label_columns(struct label* label, int font_size) {
  int margin = font_size / 4;
  VARIABLE(label), VARIABLE(font_size), VARIABLE(margin);
  return label_width(label, margin) / font_size + margin;
}

noinline int card_announce(struct card* card, int slot) {
  int font_size = 4 * slot + 8;
  VARIABLE(card), VARIABLE(slot), VARIABLE(font_size);
  return label_columns(card->label, font_size) * slot + card->id * font_size;
}

CASE(null_member, "", "") {
  struct card* card = new_card();
  int slot = NUMBER(3);
  card->label = NULL;
  tell_card(card), CULPRIT(card->label), VARIABLE(card), VARIABLE(slot);
  KEEP(card_announce(card, slot) + slot);
  kfree(card);
}

// A member points into freed memory, and the fault is in the kernel's own code.

noinline long bus_claim(struct bus* bus, int priority) {
  VARIABLE(bus), VARIABLE(priority);
  NEXT_LINE_CRASHES();
  mutex_lock(&bus->lock);
  return bus->number + priority;
}

noinline long card_reset(struct card* card, int attempts) {
  int priority = attempts - 9;
  VARIABLE(card), VARIABLE(attempts), VARIABLE(priority);
  return bus_claim(card->bus, priority) * attempts + card->id * priority;
}

CASE(freed_member, "", "") {
  struct card* card = new_card();
  int attempts = NUMBER(4);
  card->bus = FREED;
  tell_card(card), CULPRIT(card->bus), VARIABLE(card), VARIABLE(attempts);
  KEEP(card_reset(card, attempts) + attempts);
  kfree(card);
}

// A request is asked for its successor after it has left its list.

noinline bool is_last_link(struct list_head* link, struct list_head* head) {
  VARIABLE(link), VARIABLE(head);
  NEXT_LINE_CRASHES();
  return link->next == head;
}

noinline long request_budget(struct ring* ring, struct request* request, long budget) {
  long rest = budget - request->length;
  VARIABLE(ring), VARIABLE(request), VARIABLE(budget), VARIABLE(rest);
  return is_last_link(request->node.next, &ring->pending) ? rest * request->tag : budget + ring->used;
}

noinline long request_finish(struct ring* ring, struct request* request, int status) {
  long budget = 1024L * ring->size;
  VARIABLE(ring), VARIABLE(request), VARIABLE(status), VARIABLE(budget);
  list_del(&request->node);
  tell_request(request), CULPRIT(request->node.next);
  return request_budget(ring, request, budget) * status + request->tag * budget + ring->used;
}

CASE(list_poison, "", "") {
  struct ring* ring = new_ring();
  struct request* request = new_request(41, 4096);
  list_add(&request->node, &ring->pending);
  VARIABLE(ring), VARIABLE(request);
  KEEP(request_finish(ring, request, NUMBER(-5)));
  kfree(request);
  kfree(ring);
}

// A check of two members fails.

noinline unsigned int ring_room(struct ring* ring, unsigned int reserve) {
  VARIABLE(ring), VARIABLE(reserve);
  NEXT_LINE_CRASHES();
  BUG_ON(ring->used > ring->size);
  return ring->size - ring->used - reserve;
}

noinline long ring_submit(struct ring* ring, unsigned int count) {
  unsigned int reserve = count / 10;
  ring->used += count;
  tell_ring(ring), VARIABLE(ring), VARIABLE(count), VARIABLE(reserve);
  return ring_room(ring, reserve) * count + ring->number * reserve;
}

CASE(bug_on, "", "") {
  struct ring* ring = new_ring();
  unsigned int count = NUMBER(50);
  VARIABLE(ring), VARIABLE(count);
  KEEP(ring_submit(ring, count) + count);
  kfree(ring);
}

// A member is a zero divisor, and a caller has a structure on its stack.

noinline long sectors_in(struct extent* range, unsigned int sector_size) {
  long end = range->start + range->length;
  VARIABLE(range), VARIABLE(sector_size), VARIABLE(end);
  NEXT_LINE_CRASHES();
  return end / sector_size;
}

noinline long card_read(struct card* card, long position, long bytes) {
  struct extent extent = {.start = position & ~4095L, .length = bytes};
  VARIABLE(card), VARIABLE(position), VARIABLE(bytes), VARIABLE(extent.start), VARIABLE(extent.length);
  return sectors_in(&extent, card->sector_size) * bytes + card->id * position;
}

CASE(zero_divisor, "", "") {
  struct card* card = new_card();
  long position = NUMBER(1000000);
  card->sector_size = 0;
  tell_card(card), CULPRIT(card->sector_size), VARIABLE(card), VARIABLE(position);
  KEEP(card_read(card, position, NUMBER(8192)) + position);
  kfree(card);
}

// A callback is an address of a program.

noinline int card_signal(struct card* card, int events) {
  VARIABLE(card), VARIABLE(events);
  NEXT_LINE_CRASHES();
  return card->notify(card, events) * events + card->id;
}

noinline int card_poll(struct card* card, int status, int mask) {
  int events = status & mask;
  VARIABLE(card), VARIABLE(status), VARIABLE(mask), VARIABLE(events);
  return (card_signal(card, events) * status + card->id) * mask + events;
}

CASE(bad_callback, "", "") {
  struct card* card = new_card();
  int status = NUMBER(0x5d);
  card->notify = USERS;
  tell_card(card), CULPRIT(card->notify), VARIABLE(card), VARIABLE(status);
  KEEP(card_poll(card, status, NUMBER(0x0f)) + status);
  kfree(card);
}

// The last request of a list was set up again while it was queued, which the kernel's check of lists notices.

noinline void ring_queue(struct ring* ring, struct request* fresh) {
  VARIABLE(ring), VARIABLE(fresh);
  NEXT_LINE_CRASHES();
  list_add_tail(&fresh->node, &ring->pending);
  ++ring->used;
}

noinline long ring_write(struct ring* ring, int tag, long length) {
  struct request* fresh = new_request(tag, length);
  VARIABLE(ring), VARIABLE(tag), VARIABLE(length), VARIABLE(fresh);
  ring_queue(ring, fresh);
  return ring->used * length + fresh->length * tag;
}

CASE(list_corruption, "", "") {
  struct ring* ring = new_ring();
  struct request* request = new_request(41, 4096);
  list_add(&request->node, &ring->pending);
  INIT_LIST_HEAD(&request->node);
  tell_request(request), tell_ring(ring), VARIABLE(ring), VARIABLE(request);
  KEEP(ring_write(ring, NUMBER(42), NUMBER(512)));
  kfree(request);
  kfree(ring);
}
