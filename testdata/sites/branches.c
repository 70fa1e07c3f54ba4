// A kernel that works out where a probed branch goes, as x86-64's does. With JOIN=&&, it gets jle and jg wrong.
struct probe {
  char other[97];
  unsigned char size, condition;
  int distance;
};

// The last two are where pt_regs has them.
struct registers {
  unsigned long general[16], ip, cs, flags;
};

enum { zero_bit = 6, sign_bit = 7, overflow_bit = 11, less_or_equal = 14 };

void kprobe_emulate_jcc(struct probe* probe, struct registers* registers) {
  const unsigned long flags = registers->flags;
  _Bool taken = (flags >> sign_bit ^ flags >> overflow_bit) & 1;
#ifdef OPAQUE
  asm volatile("rdtsc" ::: "rax", "rdx");
#endif
  if (probe->condition >= less_or_equal) taken = taken JOIN(flags >> zero_bit & 1);
  if (probe->condition & 1) taken = !taken;
  registers->ip += probe->size - 1 + (taken ? probe->distance : 0);
}

// The instructions are 2 bytes each, but for the call, which has 3.
asm(".text\n"
    ".globl compare\n"
    ".type compare, @function\n"
    "compare: cmp %esi, %edi\n"
    "jle 1f\n"
    "jg 1f\n"
    "jl 1f\n"
    "call *%r11\n"
    "1: ret\n"
    ".size compare, . - compare\n");
