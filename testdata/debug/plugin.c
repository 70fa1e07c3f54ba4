// A library in two releases: -DUPGRADED moves plugin_work, so an address from the wrong release shows.
volatile long plugin_state;

#ifdef UPGRADED
void plugin_setup(void) { __asm__ volatile(".fill 100, 1, 0x90"); }
#endif

void plugin_work(long amount) {  // @plugin_work
  plugin_state += amount;
  plugin_state *= 3;  // @plugin_body
}
