// The linker drops `unused` and leaves its DWARF at address 0, from where it covers all the live code of a PIE.
void unused(void) { __asm__ volatile(".fill 16384, 1, 0x90"); }

volatile int sink;

int main(void) {  // @main
  sink = 1;
  sink = 2;  // @main_second
  return 0;
}
