#define _SDT_HAS_SEMAPHORES 1
#include <sys/sdt.h>

__attribute__((section(".probes"))) unsigned short shop_sale_semaphore;
__attribute__((section(".probes"))) unsigned short shop_close_semaphore;

// The calling convention puts the operands in %edi and %rsi.
__attribute__((noinline)) void sell(int price, unsigned long count) { STAP_PROBE2(shop, sale, price, count); }

int main(int argc, char** argv) {
  sell(argc, (unsigned long)argv);
  STAP_PROBE(shop, close);
  return 0;
}
