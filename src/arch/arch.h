// What differs between processors. Either kind of image can be read on either kind of host.
#pragma once

#include <ucontext.h>

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "arch/operations.h"
#include "arch/system_calls.h"
#include "base/flat_array.h"
#include "probeline/address.h"

namespace probeline {

struct DecodedInstruction {
  enum class Flow { next, call, jump, branch, leave, trap };
  /// The two ends of arm64's atomic sequences. An exception between them makes the store fail.
  enum class Exclusive : std::uint8_t { no, load, store };
  std::uint8_t size = 0;
  Flow flow = Flow::next;
  std::optional<LinkAddress> target;  ///< Of a direct call, jump or branch.
  std::optional<LinkAddress> data;    ///< An address that it reads, writes or computes, if it is fixed.
  bool can_step = true;               ///< Whether the kernel can run it out of line, as a kprobe has to.
  bool takes_uprobe = true;           ///< Whether the kernel accepts a uprobe on it, and then runs it right.
  Exclusive exclusive = Exclusive::no;
};

/// Where an SDT note says that a marker's argument is.
struct Operand {
  enum class Kind { other, in_register, constant, memory };
  Kind kind = Kind::other;
  unsigned base = 0;        ///< A DWARF register: the operand itself, or what its address counts from.
  std::int64_t number = 0;  ///< The constant or the displacement.

  friend bool operator==(const Operand&, const Operand&) = default;
};

/// The targets of a `switch`: entry `i` is `origin + scale * number`, with the number at `address + i * entry_size`.
struct JumpTable {
  LinkAddress address;
  LinkAddress origin;
  unsigned entry_size = 0;
  unsigned scale = 1;
  bool is_signed = true;
  std::uint64_t count = UINT64_MAX;
};

/// What a relocation stores. A `size` of 0 is a kind that neither debug sections nor the kernel's tables use.
struct RelocationKind {
  std::uint8_t size = 0;
  bool is_relative = false;
};

/// Where the kernel's port to a processor differs from the others.
struct KernelRules {
  const SystemCallRules* system_calls = nullptr;
  bool blacklists_irq_entry = false;
  bool refuses_ftrace_sites = false;
  bool refuses_fault_fixups = false;  ///< The instructions in its exception table.
  bool hooks_with_two_nops = false;   ///< ftrace's table lists the first, and its call replaces the second.
  bool lacks_nmi = false;             ///< By default, so a CPU with interrupts off cannot be asked for its stack.
  /// A probed call returns this far after its start, however long it is. One through r8 to r15 has a prefix.
  std::uint8_t emulated_call_size = 0;
  std::uint8_t probe_overshoot = 0;      ///< A kprobe's handler sees the instruction pointer this far past the probe.
  std::uint8_t skipped_landing_pad = 0;  ///< A kprobe at a function's start may be moved by this much.
  std::string_view source_folder;        ///< Under `arch/`.
  std::string_view sure_options;         ///< `#define` and `#undef` lines for what holds in every build.
  /// How many hardware breakpoints are safe in its code. On arm64 the kernel has to single-step past one, and older
  /// kernels do not do so for a BPF program.
  std::uint8_t breakpoints = 0;
};

/// The bits of the flags register.
struct FlagBits {
  unsigned zero, negative, carry, overflow;
  bool carries_if_below;  ///< Else a subtraction sets the carry unless it borrows.
};

/// As the kernel saves them, and as Arch::saved_registers finds them.
using SavedRegisters = std::array<std::uint64_t, 34>;

struct Arch {
  std::string_view name;
  std::string_view triplet;
  std::uint16_t elf_machine;
  std::span<const std::string_view> registers;     ///< tracefs's names, by DWARF number.
  std::span<const std::uint16_t> saved_registers;  ///< Where the kernel's pt_regs has them, by DWARF number.
  std::uint16_t saved_instruction_pointer;
  std::uint16_t saved_flags;
  FlagBits flags;
  std::span<const unsigned> argument_registers;
  unsigned return_register;
  unsigned second_return_register;  ///< For the rest of a result that takes two.
  unsigned stack_pointer;
  unsigned frame_pointer;
  std::uint32_t preserved_registers;            ///< A bit for each that a call leaves as it was.
  std::optional<unsigned> link_register;        ///< Where a call leaves the return address, unless it pushes it.
  std::string_view thread_pointer_member;       ///< Of `thread_struct`, if the kernel keeps that up to date.
  std::optional<unsigned> instruction_pointer;  ///< Its DWARF number, if call frame rules read it.
  unsigned user_address_bits;                   ///< Those above may hold a signature.
  unsigned kernel_half_bit;                     ///< It is set in the kernel's addresses, whatever tag is above it.
  unsigned goroutine_register;                  ///< Go code keeps its current goroutine there.
  std::uint32_t load_time_relocation;           ///< The type that adds the load address to its addend.
  std::uint32_t slot_relocation;                ///< The type that fills a slot of the GOT with a variable's address.
  std::uint8_t fixed_instruction_size;          ///< 0 if it varies.
  KernelRules kernel;
  /// The DWARF number of a register or a part of one, without `%`: `di`, `rdi`, `r8d`, `w3`.
  std::optional<unsigned> (*register_number)(std::string_view name);
  /// From the assembler's syntax, as an SDT note has it: `8(%rbp)`, `[sp,16]`. Its kind is `other` if it is none that
  /// is known.
  Operand (*parse_operand)(std::string_view text);
  /// False if the bytes start with no direct jump. It is much faster than `decode`.
  bool (*may_be_jump)(Bytes code);
  RelocationKind (*relocation)(std::uint32_t type);
  std::optional<DecodedInstruction> (*decode)(Bytes code, LinkAddress address);
  /// The target, if the bytes could be a direct call. It is much faster than `decode`.
  std::optional<LinkAddress> (*call_target)(Bytes code, LinkAddress address);
  /// The length of the landing pad and tracing hooks that start a function and leave all registers alone.
  std::size_t (*entry_padding)(Bytes code);
  /// The slot of the GOT that a stub of the PLT jumps through.
  std::optional<LinkAddress> (*slot_of_stub)(Bytes code, LinkAddress address);
  /// Whether a function of a running kernel starts with ftrace's hook, be it switched on or off.
  bool (*starts_with_hook)(Bytes code);
  MicroOperations (*lift)(Bytes code, LinkAddress address);
  /// The tables that the indirect jump which ends `code` may use, likeliest first. `code` starts at `address`.
  std::vector<JumpTable> (*jump_tables)(Bytes code, LinkAddress address);

  /// What a call puts on the stack, and a return takes off.
  std::uint64_t pushed_by_call() const { return link_register ? 0 : 8; }
};

extern const Arch x86_64;
extern const Arch arm64;

/// Null for an ELF machine that is not supported.
const Arch* find_arch(unsigned elf_machine);
const Arch& host_arch();

/// From what a signal handler of this process is given.
void save_context(const mcontext_t& context, SavedRegisters& registers);

}  // namespace probeline
