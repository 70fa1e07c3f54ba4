// Strings, buffers and sizes that do not fit what is done with them.
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/skbuff.h>
#include <linux/string.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "card.h"

struct sensor {
  char model[12];
  const char* vendor;
  u8 history[10];
  u16 rate, samples;
  u8* trace;
};

static noinline void sensor_drop_trace(struct sensor* sensor) {
  sensor->samples = 0;
  kvfree(sensor->trace);  // unmap_trace_twice
}

// logs: Trying to vfree\(\) nonexistent vm area
// broken: sensor->trace|addr
// fact: nonexistent vm area
CASE(unmap_trace_twice, "warning", "") {
  struct sensor* sensor = NEW(struct sensor);
  sensor->trace = vmalloc(4 * PAGE_SIZE);
  vfree(sensor->trace);
  sensor_drop_trace(sensor);
  KEEP(sensor->samples);
}

static noinline void sensor_clear_trace(struct sensor* sensor) {
  memset(sensor->trace, 0xff, sensor->samples * sizeof(u32));  // clear_into_guard_page
  sensor->samples = 0;
}

// logs: [Uu]nable to handle
// broken: sensor->trace|sensor->samples
CASE(clear_into_guard_page, "page_fault", "") {
  struct sensor* sensor = NEW(struct sensor);
  sensor->samples = PAGE_SIZE / 2;
  sensor->trace = vmalloc(PAGE_SIZE);
  sensor_clear_trace(sensor);
}

static noinline int sensor_describe(const struct sensor* sensor, char* text, size_t size) {
  if (strscpy(text, sensor->vendor, size) < 0) return -E2BIG;  // copy_missing_vendor
  return 0;
}

// logs: NULL pointer dereference|null-ptr-deref
// broken: sensor->vendor|^src|^s|^p|^q
CASE(copy_missing_vendor, "null_dereference", "") { KEEP(sensor_describe(NEW(struct sensor), BUFFER(32), GIVEN(32))); }

static noinline void sensor_record(struct sensor* sensor, u8 reading) {
  memmove(sensor->history, sensor->history + 1, sensor->samples);  // shift_past_history
  sensor->history[9] = reading;
}

// logs: memmove: detected field-spanning write
// broken: sensor->history|sensor->samples
// fact: sensor->history
// fact: \b13\b
CASE(shift_past_history, "fortify", "FORTIFY_SOURCE") {
  struct sensor* sensor = NEW(struct sensor);
  sensor->samples = 13;
  sensor_record(sensor, GIVEN(7));
}

static noinline bool sensor_is_image(const u8* image, size_t length) {
  static const u8 magic[6] = {'S', 'N', 'S', 'R', 1, 0};
  return !memcmp(image, magic, length);  // compare_past_magic
}

// logs: detected buffer overflow
// broken: magic|length|size
// fact: memcmp
// fact: \b21\b
CASE(compare_past_magic, "fortify", "FORTIFY_SOURCE") { KEEP(sensor_is_image(BUFFER(64), GIVEN(21))); }

static noinline int sensor_show(const struct sensor* sensor, char* text, int size) {
  int used = snprintf(text, size, "sampling rate: %u Hz\n", sensor->rate);
  used += snprintf(text + used, size - used, "samples: %u\n", sensor->samples);  // print_past_end
  return used;
}

// logs: WARNING:.*vsnprintf
// broken: size|used
// fact: size > INT_MAX
CASE(print_past_end, "warning", "") { KEEP(sensor_show(NEW(struct sensor), BUFFER(16), GIVEN(16))); }

static noinline ssize_t sensor_write_rate(struct sensor* sensor, const char __user* input, size_t count) {
  char digits[24] = "";
  if (copy_from_user(digits, input, count)) return -EFAULT;  // take_too_many_digits
  return kstrtou16(digits, 0, &sensor->rate) ?: count;
}

// logs: Buffer overflow detected \(24 < 100\)
// broken: digits|count
// fact: \b100\b
CASE(take_too_many_digits, "warning", "") {
  KEEP(sensor_write_rate(NEW(struct sensor), (const char __user*)USERS, GIVEN(100)));
}

static noinline void sensor_strip_header(unsigned header_size) {
#ifdef CONFIG_NET
  struct sk_buff* frame = alloc_skb(64, GFP_KERNEL);
  skb_put(frame, 4);
  skb_add_rx_frag(frame, 0, alloc_page(GFP_KERNEL), 0, 200, PAGE_SIZE);
  skb_pull(frame, header_size);  // pull_into_fragment
  kfree_skb(frame);
#endif
}

// logs: kernel BUG at .*skbuff
// broken: header_size|len|frame|skb
CASE(pull_into_fragment, "bug", "NET") { sensor_strip_header(GIVEN(14)); }

static noinline unsigned sensor_period(const struct sensor* sensor, unsigned clock) {
  return DIV_ROUND_CLOSEST(clock, sensor->rate * 16u);  // period_of_no_rate
}

// logs: divide error
// broken: sensor->rate|sensor->rate \* 16u?|__d
CASE(period_of_no_rate, "divide_error", "X86") { KEEP(sensor_period(NEW(struct sensor), GIVEN(48000000))); }

static u16 sensor_gains[5] = {1, 2, 4, 8, 16};

static noinline int sensor_find_gain(const u16* gains, u16 wanted) {
  int step = 0;
  while (step < 6 && gains[step] != wanted) ++step;  // search_past_global
  return step;
}

// logs: KASAN: global-out-of-bounds
// fact: sensor_gains
CASE(search_past_global, "kasan", "KASAN") { KEEP(sensor_find_gain(hidden(sensor_gains), GIVEN(3))); }

static noinline bool sensor_needs_quirk(const struct sensor* sensor, const char* prefix, size_t length) {
  return strncmp(sensor->vendor, prefix, length) == 0;  // match_freed_vendor
}

// logs: KASAN: slab-use-after-free
// broken: sensor->vendor|^cs
CASE(match_freed_vendor, "kasan", "KASAN") {
  struct sensor* sensor = NEW(struct sensor);
  sensor->vendor = kstrdup("acme instruments", GFP_KERNEL);
  kfree(sensor->vendor);
  KEEP(sensor_needs_quirk(sensor, hidden("zenith"), GIVEN(6)));
}

static noinline unsigned long sensor_ring_size(const struct sensor* sensor) {
  return roundup_pow_of_two(sensor->samples) * sizeof(u32);  // round_up_nothing
}

// logs: UBSAN: shift-out-of-bounds
// fact: \b64\b
CASE(round_up_nothing, "ubsan", "UBSAN_SHIFT") { KEEP(sensor_ring_size(NEW(struct sensor))); }
