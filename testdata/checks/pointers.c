// Bad pointers, most of which fault only inside one of the kernel's helpers.
#include <linux/device.h>
#include <linux/netdevice.h>
#include <linux/string.h>

#include "card.h"

static noinline void card_read_label(struct card* card, char* buffer, size_t size) {
  memcpy(buffer, card->label, size);  // copy_from_null
  buffer[size] = 0;
}

// logs: NULL pointer dereference|null-ptr-deref
// broken: card->label
// with KASAN: kasan
CASE(copy_from_null, "null_dereference", "") { card_read_label(card_create(), BUFFER(64), GIVEN(24)); }

static noinline void card_set_label(struct card* card, const char* text, size_t size) {
  memcpy(card->label, text, size);  // copy_to_null
  card->flags |= 1;
}

// logs: NULL pointer dereference|null-ptr-deref
// broken: card->label
// with KASAN: kasan
CASE(copy_to_null, "null_dereference", "") { card_set_label(card_create(), BUFFER(64), GIVEN(40)); }

static noinline void card_wipe_firmware(struct card* card, size_t size) {
  memset(card->firmware, 0, size);  // clear_null
  card->flags = 0;
}

// logs: NULL pointer dereference|null-ptr-deref
// broken: card->firmware
// with KASAN: kasan
CASE(clear_null, "null_dereference", "") { card_wipe_firmware(card_create(), GIVEN(512)); }

static noinline size_t card_label_size(const struct card* card) {
  return strlen(card->label) + 1;  // length_of_null
}

// logs: NULL pointer dereference|null-ptr-deref
// broken: card->label|^s|^p
CASE(length_of_null, "null_dereference", "") { KEEP(card_label_size(card_create())); }

static noinline bool card_has_label(const struct card* card, const char* wanted) {
  return strcmp(wanted, card->label) == 0;  // compare_with_error
}

// logs: [Uu]nable to handle
// broken: card->label|^ct
CASE(compare_with_error, "page_fault", "") {
  struct card* card = card_create();
  card->label = FAILED;
  KEEP(card_has_label(card, hidden("uplink")));
}

static noinline void card_drop_firmware(struct card* card) {
  kfree(card->firmware);  // free_garbage
  card->firmware = NULL;
}

// logs: [Uu]nable to handle|general protection
// broken: card->firmware|^object
// with X86: general_protection
CASE(free_garbage, "page_fault", "") {
  struct card* card = card_create();
  card->firmware = GARBAGE;
  card_drop_firmware(card);
}

static noinline void card_pause_peer(struct card* card) {
  mutex_lock(&card->peer->lock);  // mutex_of_null
  card->peer->is_online = false;
  mutex_unlock(&card->peer->lock);
}

// logs: NULL pointer dereference|null-ptr-deref
// broken: card->peer|^lock
CASE(mutex_of_null, "null_dereference", "") { card_pause_peer(card_create()); }

static noinline void card_count_completion(struct card_request* request) {
  struct card* card = request->card;
  spin_lock(&card->queue_lock);  // spinlock_of_null
  ++card->completed;
  spin_unlock(&card->queue_lock);
}

// logs: NULL pointer dereference|null-ptr-deref
// broken: ^card|request->card|^lock
CASE(spinlock_of_null, "null_dereference", "") { card_count_completion(NEW(struct card_request)); }

static noinline int card_number_of_work(struct work_struct* work) {
  struct card* card = container_of(work, struct card, reset_work);
  return card->id + 1;  // container_of_null
}

// logs: [Uu]nable to handle|general protection
// broken: ^card|^work
CASE(container_of_null, "page_fault", "") { KEEP(card_number_of_work(NOTHING)); }

static noinline long card_sent_bytes(struct net_device* device) {
  struct card* card = netdev_priv(device);
  return card->sent * ETH_ZLEN;  // private_of_null
}

// logs: NULL pointer dereference|null-ptr-deref
// broken: ^card|^device
CASE(private_of_null, "null_dereference", "NET") { KEEP(card_sent_bytes(NOTHING)); }

static noinline int card_suspend(struct device* device) {
  struct card* card = dev_get_drvdata(device);
  card->is_online = false;  // no_driver_data
  return 0;
}

// logs: NULL pointer dereference|null-ptr-deref
// broken: ^card|->driver_data
CASE(no_driver_data, "null_dereference", "") { KEEP(card_suspend(NEW(struct device))); }

static noinline u32 card_active_words(const struct card* card) {
  return card->active->length / 4;  // member_of_null
}

// logs: NULL pointer dereference|null-ptr-deref
// broken: card->active
CASE(member_of_null, "null_dereference", "") { KEEP(card_active_words(card_create())); }

static noinline u32 card_next_tag(const struct card* card) {
  return card->active->tag + 1;  // member_of_poison
}

// logs: [Uu]nable to handle|general protection
// broken: card->active
// with X86: general_protection
CASE(member_of_poison, "page_fault", "") {
  struct card* card = card_create();
  card->active = FREED;
  KEEP(card_next_tag(card));
}
