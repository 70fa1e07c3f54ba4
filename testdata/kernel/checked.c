// What a KASAN report is about: a parcel that is read after it was freed.
struct parcel {
  long weight, price;
};

#define RUNTIME __attribute__((noipa, no_sanitize_address))
RUNTIME void __asan_load8_noabort(void* address) {}
RUNTIME void* kmalloc(unsigned long size) { return (void*)size; }
RUNTIME void kfree(void* object) {}

__attribute__((noipa)) long price_of(struct parcel* parcel) {
  return parcel->price;  // @reads
}

long ship(void) {
  struct parcel* box = kmalloc(sizeof *box);  // @allocates
  kfree(box);                                 // @frees
  return price_of(box) + 1;
}
