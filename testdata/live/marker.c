// An SDT marker that is passed over unless a tracer has raised its semaphore.
#define _SDT_HAS_SEMAPHORES 1
#include <stdio.h>
#include <sys/sdt.h>

volatile unsigned short shop_sale_semaphore __attribute__((section(".probes")));

static volatile int change = -7;
static volatile long price = 5000000000;

int main(void) {
  // Copies, so that the operands are registers.
  const int first = change;
  const long second = price;
  if (shop_sale_semaphore) STAP_PROBE2(shop, sale, first, second);
  printf("semaphore=%d\n", shop_sale_semaphore);
  return 0;
}
