// What differs between processors. Either kind of image can be read on either kind of host.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "arch/effect.h"
#include "base/flat_array.h"
#include "probeline/address.h"

namespace probeline {

struct Instruction {
  enum class Flow { next, call, jump, branch, leave, trap };
  std::uint8_t size = 0;
  Flow flow = Flow::next;
  std::optional<LinkAddress> target;  ///< Of a direct call, jump or branch.
  std::optional<LinkAddress> data;    ///< An address that it reads, writes or computes, if it is fixed.
  std::uint32_t may_write = 0;        ///< A bit for each DWARF register that it may change.
  bool can_step = true;               ///< Whether the kernel can run it out of line, as a kprobe has to.
  bool takes_uprobe = true;           ///< Whether the kernel accepts a uprobe on it, and then runs it right.
};

/// What a relocation stores. A `size` of 0 is a kind that neither debug sections nor the kernel's tables use.
struct RelocationKind {
  std::uint8_t size = 0;
  bool is_relative = false;
};

struct Arch {
  std::string_view name;
  std::span<const std::string_view> registers;     ///< tracefs's names, by DWARF number.
  std::span<const std::uint16_t> saved_registers;  ///< Where the kernel's pt_regs has them, by DWARF number.
  std::uint16_t saved_instruction_pointer;
  std::span<const unsigned> argument_registers;
  unsigned stack_pointer;
  unsigned frame_pointer;
  std::optional<unsigned> link_register;  ///< Where a call leaves the return address, unless it pushes it.
  unsigned goroutine_register;            ///< Go code keeps its current goroutine there.
  std::uint32_t load_time_relocation;     ///< The type that adds the load address to its addend.
  std::uint32_t slot_relocation;          ///< The type that fills a slot of the GOT with a variable's address.
  std::uint8_t fixed_instruction_size;    ///< 0 if it varies.
  RelocationKind (*relocation)(std::uint32_t type);
  std::optional<Instruction> (*decode)(Bytes code, LinkAddress address);
  /// The target, if the bytes could be a direct call. It is much faster than `decode`.
  std::optional<LinkAddress> (*call_target)(Bytes code, LinkAddress address);
  /// The length of the landing pad and tracing hooks that start a function and leave all registers alone.
  std::size_t (*entry_padding)(Bytes code);
  /// The slot of the GOT that a stub of the PLT jumps through.
  std::optional<LinkAddress> (*slot_of_stub)(Bytes code, LinkAddress address);
  Effect (*effect)(Bytes code);
  std::vector<JumpTable> (*jump_tables)(Bytes code, LinkAddress address);

  /// What a call puts on the stack, and a return takes off.
  std::uint64_t pushed_by_call() const { return link_register ? 0 : 8; }
};

extern const Arch x86_64;
extern const Arch arm64;

/// Null for an ELF machine that is not supported.
const Arch* find_arch(unsigned elf_machine);
const Arch& host_arch();

/// The DWARF number of a register or a part of one, with or without `%`: `di`, `rdi`, `r8d`, `w3`.
std::optional<unsigned> register_number(std::string_view name, const Arch& arch);

}  // namespace probeline
