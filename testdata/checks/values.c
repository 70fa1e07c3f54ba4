// Values and instructions that the compiler's checks, the processor or the driver itself refuse.
#include <linux/io.h>

#include "card.h"

static noinline void card_count_error(struct card* card, int channel) {
  ++card->channel_errors[channel];  // index_past_array
}

// logs: UBSAN: array-index-out-of-bounds
// broken: channel
// fact: \b6\b
CASE(index_past_array, "ubsan", "UBSAN_BOUNDS") { card_count_error(card_create(), GIVEN(6)); }

static noinline void card_enable_channel(struct card* card, int channel) {
  card->flags |= 1u << channel;  // shift_too_far
}

// logs: UBSAN: shift-out-of-bounds
// broken: channel
// fact: \b37\b
CASE(shift_too_far, "ubsan", "UBSAN_SHIFT") { card_enable_channel(card_create(), GIVEN(37)); }

static noinline int card_state(const struct card* card) {
  return card->is_online ? card->id : -ENODEV;  // neither_true_nor_false
}

// logs: UBSAN: invalid-load
// broken: card->is_online
// fact: \b107\b
CASE(neither_true_nor_false, "ubsan", "UBSAN_BOOL") {
  struct card* card = card_create();
  memset(hidden(&card->is_online), 0x6b, 1);
  KEEP(card_state(card));
}

static long card_reset_channel(struct card* card, int channel) { return card->id; }

static noinline int card_reset(struct card* card) {
  int error = card->operations->reset(card);  // call_other_type
  card->is_online = !error;
  return error;
}

// logs: CFI failure
// broken: ->reset
// fact: card_reset_channel
CASE(call_other_type, "cfi", "CFI_CLANG") {
  struct card_operations operations = {.reset = hidden(card_reset_channel)};
  struct card* card = card_create();
  card->operations = &operations;
  KEEP(card_reset(card));
}

static noinline long card_average(const struct card* card) {
  return card->sent / card->completed;  // divide_by_zero
}

// logs: divide error
// broken: card->completed
CASE(divide_by_zero, "divide_error", "X86") { KEEP(card_average(card_create())); }

static noinline void card_set_length(struct card_request* request, u32 length) {
  if (WARN_ON(length > sizeof request->payload)) return;  // warn_of_length
  request->length = length;
}

// logs: WARNING:
// fact: length > sizeof
CASE(warn_of_length, "warning", "") { card_set_length(NEW(struct card_request), GIVEN(70)); }

static noinline void card_power_off(struct card* card) {
  BUG_ON(!list_empty(&card->queue));  // stop_with_requests
  card->is_online = false;
}

// logs: kernel BUG at
// fact: list_empty
CASE(stop_with_requests, "bug", "") {
  struct card* card = card_create();
  card_queue_request(card);
  card_power_off(card);
}

static noinline void card_check_status(struct card* card, u32 status) {
  if (status & 0x80) panic("%s: fatal parity error, status %#x", card->name, status);  // give_up
}

// logs: Kernel panic - not syncing: card3
// fact: fatal parity error
CASE(give_up, "panic", "own_boot") { card_check_status(card_create(), GIVEN(0x84)); }

static noinline u32 card_read_status(struct card* card) {
  return readl(card->registers + 0x10);  // read_absent_device
}

// Nothing answers at this address of QEMU's board.
// logs: synchronous external abort
// broken: card->registers|addr
// fact: external abort
CASE(read_absent_device, "abort", "ARM64") {
  struct card* card = card_create();
  card->registers = ioremap(0x0b000000, PAGE_SIZE);
  KEEP(card_read_status(card));
}

static noinline void card_count_in_payload(struct card_request* request, size_t offset) {
  atomic64_t* counter = (atomic64_t*)(request->payload + offset);
  atomic64_inc(counter);  // unaligned_atomic
}

// logs: alignment fault
// broken: counter|^v|offset
// fact: [Aa]lign
CASE(unaligned_atomic, "abort", "ARM64") { card_count_in_payload(NEW(struct card_request), GIVEN(13)); }

static noinline u64 card_read_secure_state(void) {
  u64 state = 0;
#ifdef CONFIG_ARM64
  asm volatile("mrs %0, scr_el3" : "=r"(state));  // read_secure_register
#endif
  return state;
}

// logs: Undefined instruction
// fact: [Uu]ndefined instruction
CASE(read_secure_register, "abort", "ARM64") { KEEP(card_read_secure_state()); }
