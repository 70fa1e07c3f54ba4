// Where a value can live: one function for each kind of DWARF location that optimized code has.
#include "values.h"

struct pair {
  long first, second;
};

struct halves {
  int low, high;
};

struct large {
  long cells[4];
};

// at entry: a == 1; b == -2; c == 3; d == -4; e == 250; f == 0x123456789a; g == 7; h == -8
NOINLINE long arguments(long a, int b, short c, signed char d, unsigned char e, unsigned long f, long g, int h) {
  HERE();  // at line: a == 1; b == -2; c == 3; d == -4; e == 250; f == 0x123456789a; g == 7; h == -8
  return a + b + c + d + e + (long)f + g + h;
}

NOINLINE long saved_registers(long seed) {
  long kept = opaque(seed + 1);
  int negative = (int)opaque(-seed);
  clobber();
  HERE();  // at line: kept == 101; negative == -100; seed == 100
  return opaque(kept) + negative + seed;
}

NOINLINE void frame_base(long seed) {
  long in_frame = seed + 2;
  short cells[3] = {11, 12, 13};
  escape(&in_frame);
  escape(cells);
  HERE();  // at line: in_frame == 202; cells[0] == 11; cells[2] == 13
  escape(&in_frame);
}

// The stack pointer is realigned, so the frame's variables are not at a fixed distance from the caller's frame.
NOINLINE void aligned_frame(long a, long b, long c, long d, long e, long f, long on_stack) {
  _Alignas(64) long aligned = a + b + c + d + e + f;
  escape(&aligned);
  HERE();  // at line: aligned == 21; on_stack == 77
  opaque(on_stack);
}

NOINLINE void constants(void) {
  int small = 5;
  int negative = -6;
  unsigned high_bit = 0x80000001;
  unsigned char byte = 200;
  long wide = -0x123456789a;
  HERE();  // at line: small == 5; negative == -6; high_bit == 0x80000001; byte == 200; wide == -0x123456789a
  opaque(small + negative + high_bit + byte + wide);
}

// GCC makes a .constprop clone without `fixed`, and `varying` moves to the first register.
// at entry: fixed == 42; varying == 300
static NOINLINE long propagated(int fixed, long varying) {
  HERE();  // at line: fixed == 42; varying == 300
  return opaque(varying) * fixed;
}

// GCC makes an .isra clone, which is passed the member in place of the pointer.
// at entry: pair->second == 32
static NOINLINE long scalar_replaced(const struct pair* pair) {
  long second = pair->second;
  HERE();  // at line: pair->second == 32; second == 32
  return opaque(second) + 1;
}

// `next` and `inner` are a register plus a constant: a value, which is easily mistaken for a place in memory.
NOINLINE long register_plus_offset(long base, struct pair* pair) {
  long next = base + 48;
  long* inner = &pair->second;
  HERE();  // at line: next == 448; inner[0] == 32; *inner == 32
  return base + pair->first;
}

NOINLINE long pointer_into_frame(void) {
  struct pair local = {41, 42};
  struct pair* pointer = &local;
  escape(pointer);
  clobber();
  HERE();  // at line: pointer->first == 41; pointer->second == 42; local.second == 42
  return local.first;
}

NOINLINE long arithmetic(long x, long y, const struct pair* pair) {
  long sum = x + y;
  long scaled = x * 8 - 3;
  long negated = -y;
  long masked = (x >> 2) & 0xf;
  int less = x < y;
  char narrowed = (char)x;
  long loaded = pair->first + 1;
  // at line: sum == 1100; scaled == 3997; negated == -600; masked == 13; less == 1; narrowed == -12; loaded == 32
  HERE();
  return x ^ y ^ (long)pair;
}

// at entry: pair.first == 51; pair.second == 52; halves.low == 53; halves.high == -54; large.cells[3] == 58
NOINLINE long by_value(struct pair pair, struct halves halves, struct large large) {
  HERE();  // at line: pair.first == 51; pair.second == 52; halves.low == 53; halves.high == -54; large.cells[3] == 58
  return pair.first + pair.second + halves.low + halves.high + large.cells[3];
}

NOINLINE long pieces(long seed) {
  struct pair mixed = {opaque(seed), 62};
  struct halves split = {(int)opaque(63), (int)opaque(64)};
  long cells[2] = {opaque(65), opaque(66)};
  HERE();  // at line: mixed.first == 61; mixed.second == 62; split.low == 63; split.high == 64; cells[1] == 66
  return mixed.first * mixed.second + split.low * split.high + cells[0] * cells[1];
}

static INLINE long through_pointer(const long* number, const struct pair* pair) {
  HERE();  // at line: *number == 71; number[0] == 71; pair->first == 72; pair->second == 73
  return *number + pair->first * pair->second;
}

// `number` and `pair` never reach memory, so the pointers to them are implicit.
NOINLINE long implicit_pointers(void) {
  long number = opaque(71);
  struct pair pair = {opaque(72), opaque(73)};
  return through_pointer(&number, &pair);
}

// After the call, only the caller knows what `gone` was.
NOINLINE long entry_value(long gone, int never_used) {
  long copy = gone;
  HERE();  // at line: gone == 81; never_used == 82; copy == 81
  clobber();
  HERE();  // at line: gone == 81; never_used == 82; copy == 81
  return 0;
}

// These lines have no instructions of their own: they are views of one address.
NOINLINE long views(long first, long second) {
  long changing = first;
  long step = 1;      // at line: changing == 91
  changing = second;  // at line: step == 1
  step = 2;           // at line: changing == 92
  changing = 93;      // at line: step == 2
  step = 3;           // at line: changing == 93
  HERE();             // at line: changing == 93; step == 3
  return first * second + changing + step;
}

// The parameter changes in a view of the entry address.
// at entry: parameter == 95
NOINLINE long reassigned(long parameter, long other) {
  parameter = other;
  HERE();  // at line: parameter == 96
  return parameter;
}

// at entry: inlined == 97
static INLINE long inlined_parameter(long inlined) {
  HERE();  // at line: inlined == 97
  return opaque(inlined);
}

NOINLINE long two_copies(void) { return inlined_parameter(97) + inlined_parameter(opaque(97)); }

void run_locations(void) {
  struct pair pair = {opaque(31), opaque(32)};
  opaque(arguments(opaque(1), opaque(-2), opaque(3), opaque(-4), opaque(250), opaque(0x123456789a), 7, -8));
  opaque(saved_registers(opaque(100)));
  frame_base(opaque(200));
  aligned_frame(1, 2, 3, 4, 5, 6, opaque(77));
  constants();
  opaque(propagated(42, opaque(300)) + propagated(42, opaque(300)));
  opaque(scalar_replaced(&pair));
  opaque(register_plus_offset(opaque(400), &pair));
  opaque(pointer_into_frame());
  opaque(arithmetic(opaque(500), opaque(600), &pair));
  opaque(by_value((struct pair){51, 52}, (struct halves){53, -54}, (struct large){{55, 56, 57, 58}}));
  opaque(pieces(opaque(61)));
  opaque(implicit_pointers());
  opaque(entry_value(81, 82));
  opaque(views(opaque(91), opaque(92)));
  opaque(reassigned(opaque(95), opaque(96)));
  opaque(two_copies());
}
