// Lists, counts, timers and buffers that are used against their rules.
#include <linux/skbuff.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "card.h"

static noinline void card_cancel(struct card_request* request) {
  list_del(&request->node);  // delete_twice
  request->tag = 0;
}

// logs: list_del corruption.*LIST_POISON1
// broken: request->node|next|entry
// fact: LIST_POISON1
CASE(delete_twice, "list_corruption", "DEBUG_LIST") {
  struct card_request* request = card_queue_request(card_create());
  list_del(&request->node);
  card_cancel(request);
}

static noinline void card_retire(struct card* card, struct card_request* request) {
  list_move_tail(&request->node, &card->done);  // move_unlinked
  ++card->completed;
}

// logs: list_del corruption. prev->next should be
// fact: prev->next
CASE(move_unlinked, "list_corruption", "DEBUG_LIST") {
  struct card* card = card_create();
  struct card_request* request = card_queue_request(card);
  INIT_LIST_HEAD(&card->queue);
  card_retire(card, request);
}

static noinline void card_retry(struct card* card, struct card_request* request) {
  list_add_tail(&request->node, &card->queue);  // add_twice
  ++card->sent;
}

// logs: list_add double add
// fact: double add
CASE(add_twice, "list_corruption", "DEBUG_LIST") {
  struct card* card = card_create();
  card_retry(card, card_queue_request(card));
}

static noinline void card_submit_urgent(struct card* card, struct card_request* request) {
  list_add(&request->node, &card->queue);  // add_beside_cleared
  card->active = request;
}

// logs: list_add corruption. next->prev should be
// fact: next->prev
CASE(add_beside_cleared, "list_corruption", "DEBUG_LIST") {
  struct card* card = card_create();
  memset(card_queue_request(card), 0, sizeof(struct card_request));
  card_submit_urgent(card, NEW(struct card_request));
}

static noinline void card_put(struct card* card) {
  if (refcount_dec_and_test(&card->users)) card->is_online = false;  // put_too_often
  ++card->completed;
}

// logs: refcount_t: underflow
// broken: card->users|^r
// fact: underflow
CASE(put_too_often, "refcount", "") {
  struct card* card = card_create();
  card_put(card);
  card_put(card);
}

static noinline struct card* card_get(struct card* card) {
  refcount_inc(&card->users);  // get_released
  return card;
}

// logs: refcount_t: addition on 0
// broken: card->users|^r
// fact: addition on 0
CASE(get_released, "refcount", "") { KEEP(card_get(NEW(struct card))); }

static noinline void card_share(struct card* card, int readers) {
  refcount_add(readers, &card->users);  // get_too_many
  card->flags |= 2;
}

// logs: refcount_t: saturated
// broken: card->users|^r|readers
// fact: saturated
CASE(get_too_many, "refcount", "") { card_share(card_create(), GIVEN(INT_MAX)); }

static noinline int card_read_reply(struct card_request* request, void __user* buffer, size_t size) {
  return copy_to_user(buffer, request->payload, size) ? -EFAULT : 0;  // expose_past_object
}

// logs: usercopy: Kernel memory exposure attempt
// broken: request->payload|size
// fact: \b300\b
CASE(expose_past_object, "usercopy", "HARDENED_USERCOPY") {
  KEEP(card_read_reply(NEW(struct card_request), (void __user*)USERS, GIVEN(300)));
}

static noinline int card_write_firmware(struct card* card, const void __user* buffer, size_t size) {
  return copy_from_user(card->firmware, buffer, size) ? -EFAULT : 0;  // overwrite_past_object
}

// logs: usercopy: Kernel memory overwrite attempt
// broken: card->firmware|size
// fact: \b1500\b
CASE(overwrite_past_object, "usercopy", "HARDENED_USERCOPY") {
  struct card* card = card_create();
  card->firmware = BUFFER(256);
  KEEP(card_write_firmware(card, (void __user*)USERS, GIVEN(1500)));
}

static noinline void card_receive(struct card* card, unsigned length) {
#ifdef CONFIG_NET
  struct sk_buff* packet = alloc_skb(128, GFP_KERNEL);
  skb_put(packet, length);  // put_past_tail
  kfree_skb(packet);
#endif
}

// logs: skb_over_panic
// broken: length|len|packet|skb
// fact: \b9000\b
CASE(put_past_tail, "skb_bounds", "NET") { card_receive(card_create(), GIVEN(9000)); }

static noinline void card_add_header(struct card* card, unsigned header_size) {
#ifdef CONFIG_NET
  struct sk_buff* packet = alloc_skb(128, GFP_KERNEL);
  skb_reserve(packet, 2);
  skb_push(packet, header_size);  // push_before_head
  kfree_skb(packet);
#endif
}

// logs: skb_under_panic
// broken: header_size|len|packet|skb
// fact: \b14\b
CASE(push_before_head, "skb_bounds", "NET") { card_add_header(card_create(), GIVEN(14)); }

static noinline void card_set_serial(struct card* card, const u8* serial, size_t size) {
  memcpy(card->serial, serial, size);  // copy_past_member
  card->flags |= 4;
}

// logs: detected field-spanning write
// broken: card->serial|size
// fact: card->serial
// fact: \b12\b
CASE(copy_past_member, "fortify", "FORTIFY_SOURCE") { card_set_serial(card_create(), BUFFER(32), GIVEN(12)); }

static noinline void card_parse_command(const char* text, size_t size) {
  char command[16];
  memcpy(command, text, size);  // copy_past_buffer
  KEEP(hidden(command));
}

// logs: detected buffer overflow|detected field-spanning write
// broken: command|size
// fact: \b40\b
CASE(copy_past_buffer, "fortify", "FORTIFY_SOURCE") { card_parse_command(BUFFER(64), GIVEN(40)); }

static noinline size_t card_name_length(const struct card* card) {
  char name[8];
  memcpy(name, card->name, sizeof name);
  return strlen(name);  // unterminated_name
}

// logs: detected buffer overflow
// broken: name
// fact: strn?len
CASE(unterminated_name, "fortify", "FORTIFY_SOURCE") {
  struct card* card = card_create();
  strscpy(card->name, "a long name", sizeof card->name);
  KEEP(card_name_length(card));
}

static void card_watchdog(struct timer_list* timer) {}
static void card_reset_later(struct work_struct* work) {}

static noinline void card_destroy(struct card* card) {
  kfree(card);  // free_armed_timer
  KEEP(0);
}

// logs: ODEBUG: free active
// fact: timer_list
CASE(free_armed_timer, "debug_objects", "DEBUG_OBJECTS_FREE DEBUG_OBJECTS_TIMERS") {
  struct card* card = card_create();
  timer_setup(&card->watchdog, card_watchdog, 0);
  mod_timer(&card->watchdog, jiffies + 3600 * HZ);
  card_destroy(card);
}

static noinline void card_prepare_reset(struct card* card) {
  INIT_WORK(&card->reset_work, card_reset_later);  // reuse_queued_work
  card->flags |= 8;
}

// The work that is lost with its list would stay in the queue for good.
// logs: ODEBUG: init active
// fact: work_struct
CASE(reuse_queued_work, "debug_objects", "DEBUG_OBJECTS_WORK own_boot") {
  struct card* card = card_create();
  INIT_WORK(&card->reset_work, card_reset_later);
  schedule_work(&card->reset_work);
  card_prepare_reset(card);
}
