// Memory that is overrun, used or freed after it was freed, or not to be had.
#include <linux/delay.h>
#include <linux/kfence.h>
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

#include "card.h"

// The suite turns SLUB's checks on for caches whose names start like this.
static struct kmem_cache* card_cache(const char* name) {
  return kmem_cache_create(name, sizeof(struct card_request), 0, 0, NULL);
}

static noinline void card_fill(u8* payload, size_t size) {
  for (size_t i = 0; i < size; ++i) payload[i] = i;  // write_past_object
}

// logs: KASAN: slab-out-of-bounds
CASE(write_past_object, "kasan", "KASAN") {
  struct card_request* request = NEW(struct card_request);
  card_fill(hidden(request->payload), GIVEN(sizeof request->payload + 1));
}

static noinline u32 card_finish(struct card* card) {
  kfree(card->active);
  return card->active->length;  // read_after_free
}

// logs: KASAN: slab-use-after-free
// broken: card->active
CASE(read_after_free, "kasan", "KASAN") {
  struct card* card = card_create();
  card->active = NEW(struct card_request);
  KEEP(card_finish(card));
}

static noinline u32 card_checksum(const u32* words, int count) {
  u32 sum = 0;
  for (int i = 0; i <= count; ++i) sum += words[i];  // read_past_stack_array
  return sum;
}

// logs: KASAN: stack-out-of-bounds
CASE(read_past_stack_array, "kasan", "KASAN_STACK") {
  u32 header[4] = {1, 2, 3, 4};
  KEEP(card_checksum(hidden(header), GIVEN(ARRAY_SIZE(header))));
}

static noinline void card_unload(struct card* card) {
  kfree(card->firmware);  // free_twice
  card->flags = 0;
}

// logs: KASAN: double-free
// broken: card->firmware
CASE(free_twice, "double_free", "KASAN") {
  struct card* card = card_create();
  card->firmware = BUFFER(200);
  kfree(card->firmware);
  card_unload(card);
}

static noinline void card_abort(struct card* card, struct kmem_cache* requests) {
  kmem_cache_free(requests, card->active);  // return_twice
  card->active = NULL;
}

// logs: Object already free|KASAN: double-free
// broken: card->active
CASE(return_twice, "double_free", "SLUB_DEBUG") {
  struct kmem_cache* requests = card_cache("card_aborted");
  struct card* card = card_create();
  // Another object keeps the slab from being given back.
  KEEP(kmem_cache_alloc(requests, GFP_KERNEL));
  card->active = kmem_cache_alloc(requests, GFP_KERNEL);
  kmem_cache_free(requests, card->active);
  card_abort(card, requests);
}

// SLUB finds the damage only when the object is freed.
// logs: Redzone overwritten
// fact: Redzone
// fact: card_filled
CASE(overrun_red_zone, "slab_corruption", "SLUB_DEBUG !KASAN") {
  struct kmem_cache* requests = card_cache("card_filled");
  struct card_request* request = kmem_cache_alloc(requests, GFP_KERNEL);
  card_fill(hidden(request->payload), GIVEN(sizeof request->payload + 4));
  kmem_cache_free(requests, request);  // overrun_red_zone
  KEEP(0);
}

// SLUB finds the damage only when it hands the object out again.
// logs: Poison overwritten
// fact: Poison
// fact: card_reused
CASE(overwrite_poison, "slab_corruption", "SLUB_DEBUG !KASAN") {
  struct kmem_cache* requests = card_cache("card_reused");
  struct card_request* request = kmem_cache_alloc(requests, GFP_KERNEL);
  kmem_cache_free(requests, hidden(request));
  request->length = 0;
  KEEP(kmem_cache_alloc(requests, GFP_KERNEL));  // overwrite_poison
}

static noinline u32 card_following_tag(const struct card* card) {
  return card->active->tag + 1;  // read_guarded_after_free
}

// logs: KFENCE: use-after-free
// broken: card->active
// boots: kfence.sample_interval=1
CASE(read_guarded_after_free, "kfence", "KFENCE own_boot") {
  struct card* card = card_create();
  for (int tries = 0; tries < 1000 && !is_kfence_address(card->active); ++tries) {
    msleep(2);
    card->active = NEW(struct card_request);
  }
  kfree(card->active);
  KEEP(card_following_tag(card));
}

static noinline void card_free_buffer(struct card* card, struct page* page) {
  __free_page(page);  // free_locked_page
  card->firmware = NULL;
}

// logs: Bad page state
// broken: page
// fact: PAGE_FLAGS_CHECK_AT_FREE
CASE(free_locked_page, "bad_page", "") {
  struct page* page = alloc_page(GFP_KERNEL);
  __SetPageLocked(page);
  card_free_buffer(card_create(), page);
}

static noinline void card_unmap_ring(struct card* card, struct page* ring) {
  __free_pages(ring, 1);  // free_page_with_mapping
  card->registers = NULL;
}

// logs: Bad page state
// broken: ring|page|mapping
// fact: non-NULL mapping
CASE(free_page_with_mapping, "bad_page", "") {
  struct page* ring = alloc_pages(GFP_KERNEL, 1);
  ring->mapping = NEW(struct address_space);
  card_unmap_ring(card_create(), ring);
}

static noinline int card_allocate_log(struct card* card, unsigned long entries) {
  card->firmware = vmalloc(entries * 64);  // allocate_too_much
  return card->firmware ? 0 : -ENOMEM;
}

// logs: vmalloc error
// fact: 68719476736|64 GiB
CASE(allocate_too_much, "allocation_failure", "") { KEEP(card_allocate_log(card_create(), GIVEN(1 << 30))); }

static void card_free_pool(struct list_head* pool, unsigned order) {
  struct page *page, *next;
  list_for_each_entry_safe(page, next, pool, lru) __free_pages(page, order);
}

static noinline bool card_grow_ring(struct list_head* pool, unsigned order) {
  struct page* page = alloc_pages(GFP_ATOMIC, order);  // no_large_page
  if (page) list_add(&page->lru, pool);
  return page;
}

// logs: page allocation failure
// fact: order\D{1,3}9
// fact: GFP_ATOMIC
// boots: mem=384M
CASE(no_large_page, "allocation_failure", "own_boot") {
  LIST_HEAD(pool);
  while (card_grow_ring(&pool, GIVEN(9))) continue;
  card_free_pool(&pool, 9);
}

static noinline bool card_grow_cache(struct list_head* pool) {
  struct page* page = alloc_page(GFP_KERNEL);  // use_up_memory
  if (page) list_add(&page->lru, pool);
  return page;
}

// logs: invoked oom-killer
// boots: mem=384M
CASE(use_up_memory, "oom_kill", "own_boot") {
  LIST_HEAD(pool);
  current->signal->oom_score_adj = 1000;
  while (!fatal_signal_pending(current) && card_grow_cache(&pool)) continue;
  card_free_pool(&pool, 0);
}

static noinline int card_chain_depth(const struct card* card) {
  char path[128];
  int depth;
  if (!card) return 0;
  OPTIMIZER_HIDE_VAR(card);
  depth = card_chain_depth(card->peer);  // endless_recursion
  return depth + snprintf(path, sizeof path, "%s/%d", card->name, depth);
}

// logs: stack guard page was hit|Insufficient stack space
CASE(endless_recursion, "stack_overflow", "VMAP_STACK own_boot") {
  struct card* card = card_create();
  card->peer = card;
  KEEP(card_chain_depth(card));
}

// The canary is looked at only on the way out.
static noinline void card_read_serial(size_t size) {
  u8 serial[16];
  card_fill(hidden(serial), size);
  KEEP(serial[0]);
}  // smash_stack

// logs: stack-protector: Kernel stack is corrupted
CASE(smash_stack, "stack_protector", "STACKPROTECTOR !KASAN own_boot") { card_read_serial(GIVEN(24)); }
