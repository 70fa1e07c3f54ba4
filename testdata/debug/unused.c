// --gc-sections drops this function but keeps its DWARF, moved to address 0, from where 16 KiB cover a PIE's live code.
#include "ledger.h"

#define TIMES_4(code) code code code code

void never_called(long value) {
  note(value);
  // Sixteen statements, so that rows too lie over the live code.
  TIMES_4(TIMES_4(__asm__ volatile(".fill 1024, 1, 0x90"); note(value);))  // @unused_body
}
