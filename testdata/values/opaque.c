// What the other units must not see into.
#include "values.h"

long other_unit_global = 7001;

// scopes.c has a static of the same name.
static volatile int per_unit = 7002;

long opaque(long value) { return value + per_unit - 7002; }

void escape(const void* pointer) { __asm__ volatile("" : : "r"(pointer) : "memory"); }

void clobber(void) {
  __asm__ volatile(".irp name, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11\n movq $0xbad, %%\\name\n .endr"
                   :
                   :
                   : "rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11");
}
