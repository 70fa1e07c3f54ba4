// The processor itself says what each instruction does.
#include <gtest/gtest.h>

#include <random>

#include "arch/arch.h"
#include "interpreter.h"

namespace probeline {
namespace {

Interpreter run_x86(std::initializer_list<std::uint8_t> code) {
  Interpreter machine{.memory_address = 0x1000};
  machine.values = {0x11, 0, 0, 0, 0, 0, 0x1020, 0x1010};
  machine.memory[0x10] = 0x77;
  machine.memory[0x20] = 0x88;
  machine.run(lift_x86_64(code, {0xff0}));
  return machine;
}

TEST(X86Lifter, FollowsTheStackAndTheInstructionPointer) {
  constexpr unsigned ax = 0, bp = 6, sp = 7;
  EXPECT_EQ(run_x86({0x50}).memory[8], 0x11);  // push %rax
  EXPECT_EQ(run_x86({0x50}).values[sp], 0x1008);
  EXPECT_EQ(run_x86({0x6a, 0xfe}).memory[15], 0xff);  // push $-2
  EXPECT_EQ(run_x86({0x58}).values[ax], 0x77);        // pop %rax
  EXPECT_EQ(run_x86({0x58}).values[sp], 0x1018);
  EXPECT_EQ(run_x86({0xc9}).values[bp], 0x88);  // leave
  EXPECT_EQ(run_x86({0xc9}).values[sp], 0x1028);
  EXPECT_EQ(run_x86({0x48, 0x8d, 0x05, 9, 0, 0, 0}).values[ax], 0x1000);  // lea 9(%rip),%rax
  EXPECT_EQ(run_x86({0x8b, 0x05, 0x1a, 0, 0, 0}).values[ax], 0x77);       // mov 0x1a(%rip),%eax
  EXPECT_EQ(run_x86({0xff, 0x55, 0x00}).outcome, 0x88);                   // call *(%rbp)
  EXPECT_EQ(run_x86({0xff, 0xd0}).values[sp], 0x1010);                    // call *%rax
}

TEST(X86Lifter, GivesTheCountOfARepeatedStore) {
  const std::array<std::uint8_t, 3> code{0xf3, 0x48, 0xab};  // rep stos %rax,(%rdi)
  const MicroOperations operations = lift_x86_64(code, {});
  const auto store = std::ranges::find(operations, Opcode::store, &MicroOperation::opcode);
  ASSERT_NE(store, operations.end());
  EXPECT_EQ(store->a.location, x86_64.register_number("rdi"));
  EXPECT_EQ(store->c.location, x86_64.register_number("rcx"));
  EXPECT_TRUE(writes_to(operations, store->a.location) && writes_to(operations, store->c.location));
}

#ifdef __x86_64__

struct NativeCase {
  const std::uint8_t* code;
  const char* text;
  std::uint64_t exact_flags;    ///< These have to be known.
  std::uint64_t defined_flags;  ///< These have to be right if they are known.
  std::uint64_t is_exact;       ///< The registers and the memory have to be known.
};
extern "C" const NativeCase native_cases[];

// %rsi points into the memory, and %rdi is a small number. A branch that is taken clears %rbx.
asm(R"asm(
.macro case text, exact_flags=15, defined_flags=15, is_exact=1
  .pushsection .text
  2: \text
  ret
  1: mov $0, %ebx
  ret
  .section .rodata
  3: .asciz "\text"
  .popsection
  .quad 2b, 3b, \exact_flags, \defined_flags, \is_exact
.endm
.macro sizes name, flags=15
  .irp operands, "b %cl,%al", "b %ch,%ah", "b %dl,%bh", "b %ah,%ah", "w %cx,%ax", "l %ecx,%eax", "q %rcx,%rax", "l %eax,%eax", "q %rdx,%rdx", "b $0x80,%al", "l $-1,%eax", "q $-22,%rdx", "w $0x8001,%cx", "l $0x80000000,%ebx", "b %ah,1(%rsi)", "l %eax,4(%rsi,%rdi,2)", "q -8(%rsi,%rdi),%rax", "b (%rsi,%rdi,4),%ch", "q $-2,(%rsi)", "q (%rsi),%rsi"
    case "\name\operands", \flags
  .endr
.endm
.pushsection .data
.balign 8
native_cases:
.irp name, mov, add, sub, and, or, xor, cmp, test
  sizes \name
.endr
sizes adc, 0
sizes sbb, 0
case "sbb %eax,%eax"
.irp name, inc, dec, neg, not
  .irp operand, "b %al", "b %dh", "w %ax", "l %eax", "q %rax", "l (%rsi,%rdi,4)"
    case "\name\operand"
  .endr
.endr
.irp operand, %al, %dh, %ax, %eax, %rax, %rcx
  .irp name, shl, shr, sar
    case "\name $1,\operand", 3
    case "\name $7,\operand", 3
    case "\name $0,\operand"
    case "\name %cl,\operand", 0
  .endr
  case "rol $3,\operand", 0
  case "ror $8,\operand", 0
.endr
.irp condition, o, no, b, ae, e, ne, be, a, s, ns, l, ge, le, g
  case "j\condition 1f"
  case "set\condition %ah"
  case "set\condition (%rsi)"
  case "cmov\condition %ecx,%eax"
  case "cmov\condition (%rsi),%rdx"
.endr
.irp name, bt, bts, btr, btc
  .irp operands, "l $35,%eax", "q $35,%rax", "l %ecx,%eax", "q %rcx,%rax", "q $63,(%rsi)", "q %rdi,8(%rsi,%rdi,2)", "l %r8d,(%rsi)", "q %r8,(%rsi)"
    case "\name\operands", 4, 4
  .endr
.endr
.irp text, "movzbl %ah,%ecx", "movzbw %cl,%ax", "movzwl (%rsi),%eax", "movsbl %ch,%eax", "movsbq (%rsi),%rax", "movswl %cx,%eax", "movslq %ecx,%rax", "movslq (%rsi),%rax", "movabs $0x8877665544332211,%rax", cbtw, cwtl, cltq, cltd, cqto, "lea (%rax),%ecx", "lea -1(%rax,%rcx,8),%edx", "lea (%rax,%rcx),%edx", "lea 5(,%rcx,4),%rax", "lea (%eax,%ecx),%rdx", "lea 3(%rax),%cx", "xchg %eax,%ecx", "xchg %al,%ah", "xchg %rsi,(%rsi)", "xadd %eax,%ecx", "xadd %rax,%rax", "lock xadd %eax,(%rsi,%rdi,4)", "lock cmpxchg %ecx,(%rsi)", "cmpxchg %rcx,(%rsi,%rdi,8)", "cmpxchg %ch,(%rsi,%rdi)", "nopw (%rax,%rax)", endbr64
  case "\text"
.endr
.irp text, "imul %ecx,%eax", "imul (%rsi),%rax", "imul $-3,%rcx,%rax", "imul $1000,(%rsi),%eax"
  case "\text", 0
.endr
.irp text, "mul %rcx", "imul %cl", "bswap %eax", "bsf %ecx,%eax", "shld $3,%rcx,%rax", "rcl %eax", "rol %cl,%eax", cmc, lahf, sahf, cwtd, "cmpxchg %ecx,%edx", "cmpxchg8b (%rsi)", "movq %xmm0,%rax", "ucomisd %xmm0,%xmm1", lodsb
  case "\text", 0, 15, 0
.endr
.quad 0
.popsection
.purgem case
.purgem sizes
)asm");

/// `registers` are by DWARF number, and `flags` as the processor has them.
void run_natively(const std::uint8_t* code, std::array<std::uint64_t, location_count>& registers,
                  std::uint64_t& flags) {
  // The red zone below the stack pointer may be in use.
  asm volatile(
      "mov %[r8], %%r8; lea -128(%%rsp), %%rsp; push %[flags]; popf; call *%[code]; pushf; pop %[flags];"
      "lea 128(%%rsp), %%rsp"
      : "+a"(registers[0]), "+d"(registers[1]), "+c"(registers[2]), "+b"(registers[3]), "+S"(registers[4]),
        "+D"(registers[5]), [flags] "+r"(flags)
      : [code] "r"(code), [r8] "r"(registers[8])
      : "r8", "memory", "cc");
}

std::uint64_t any_value(std::mt19937_64& random) {
  const std::uint64_t edge = (std::uint64_t{1} << ((8U << random() % 4) - random() % 2) % 64) + random() % 3 - 2;
  return std::array{random(), edge, 0 - edge, random() % 2}.at(random() % 4);
}

void compare_with_processor(const NativeCase& one, std::mt19937_64& random) {
  constexpr std::array<unsigned, 4> flag_bits{6, 7, 0, 11};
  Interpreter lifted;
  alignas(64) auto memory = lifted.memory;
  for (std::size_t at = 0; at < memory.size(); at += 8) {
    const std::uint64_t word = any_value(random);
    std::memcpy(&memory.at(at), &word, 8);
  }
  lifted.memory = memory;
  lifted.memory_address = reinterpret_cast<std::uintptr_t>(memory.data());
  lifted.values = {any_value(random),
                   any_value(random),
                   any_value(random),
                   any_value(random),
                   lifted.memory_address + 24,
                   random() % 2 * 4,
                   0,
                   0,
                   random() % 256 - 128};
  lifted.values[flags_location] = random() % 16;
  auto registers = lifted.values;
  std::uint64_t flags = 0;
  for (unsigned bit = 0; bit < 4; ++bit) flags |= (registers[flags_location] >> bit & 1) << flag_bits.at(bit);

  run_natively(one.code, registers, flags);
  lifted.run(lift_x86_64({one.code, 15}, {}));
  if (lifted.outcome == 1) lifted.values[3] = 0;
  for (unsigned number = 0; number < 6; ++number)
    ASSERT_TRUE(lifted.unknown_bits.at(number) == 0 ? lifted.values.at(number) == registers.at(number)
                                                    : one.is_exact == 0)
        << x86_64.registers[number];
  ASSERT_TRUE(lifted.is_memory_unknown ? one.is_exact == 0 : lifted.memory == memory);
  ASSERT_EQ(lifted.unknown_bits[flags_location] & one.exact_flags, 0);
  for (unsigned bit = 0; bit < 4; ++bit) {
    if (((one.defined_flags & ~lifted.unknown_bits[flags_location]) >> bit & 1) == 0) continue;
    ASSERT_EQ(lifted.values[flags_location] >> bit & 1, flags >> flag_bits.at(bit) & 1) << "flag " << bit;
  }
}

TEST(X86Lifter, AgreesWithTheProcessor) {
  std::mt19937_64 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::size_t count = 0;
  for (const NativeCase* one = native_cases; one->code != nullptr; ++one, ++count) {
    SCOPED_TRACE(one->text);
    for (int round = 0; round < 300; ++round) ASSERT_NO_FATAL_FAILURE(compare_with_processor(*one, random));
  }
  EXPECT_GT(count, 400);
}

#endif

}  // namespace
}  // namespace probeline
