// Macros with the names and the arguments of the kernel's checks. Each use has a trap of its own.
#ifdef __x86_64__
#define TRAP() asm volatile("ud2 /* %c0 */" : : "i"(__COUNTER__))
#else
#define TRAP() asm volatile("brk #0x800 /* %c0 */" : : "i"(__COUNTER__))
#endif

#define WARN_ON(condition)      \
  ({                            \
    int failed = !!(condition); \
    if (failed) TRAP();         \
    failed;                     \
  })
#define BUG() TRAP()
#define CHECK_DATA_CORRUPTION(condition, text) WARN_ON(condition)
#define dev_WARN(device, text) TRAP()
#define dev_WARN_ONCE(device, condition, text) WARN_ON(condition)
#define assert_spin_locked(lock) WARN_ON(*(lock) == 0)
#define J_ASSERT(condition) WARN_ON(!(condition))
#define check_quietly(value) WARN_ON((value) == 7)
