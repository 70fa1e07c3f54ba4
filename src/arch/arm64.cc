#include <elf.h>

#include <algorithm>
#include <array>

#include "arch/arch.h"
#include "arch/arm64_encoding.h"
#include "base/bits.h"
#include "base/cursor.h"
#include "base/text.h"

namespace probeline {
namespace {
namespace aarch64 {

constexpr std::array<std::string_view, 32> register_names{
    "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",  "x10", "x11", "x12", "x13", "x14", "x15",
    "x16", "x17", "x18", "x19", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x29", "lr",  "sp"};

using Encoding = Arm64Encoding;

constexpr auto saved_registers = [] {
  std::array<std::uint16_t, 32> offsets{};
  for (std::size_t number = 0; number < offsets.size(); ++number)
    offsets[number] = static_cast<std::uint16_t>(8 * number);
  return offsets;
}();
constexpr std::array<unsigned, 8> argument_registers{0, 1, 2, 3, 4, 5, 6, 7};

constexpr Encoding branch_immediate{0x7c000000, 0x14000000};  // b, bl
constexpr Encoding branch_register{0xfe000000, 0xd6000000};   // br, blr, ret, eret
constexpr Encoding exception{0xff000000, 0xd4000000};         // svc, hvc, smc, brk
constexpr Encoding breakpoint{0xffe0001f, 0xd4200000};
constexpr Encoding hint{0xfffff01f, 0xd503201f};  // nop, bti, paciasp
constexpr Encoding landing_pad{0xffffff3f, 0xd503241f};
constexpr Encoding nop{0xffffffff, 0xd503201f};
constexpr Encoding write_system_register{0xfff00000, 0xd5100000};
constexpr Encoding write_processor_state{0xfff8f01f, 0xd500401f};
constexpr Encoding read_interrupt_mask{0xffffffe0, 0xd53b4220};
constexpr Encoding compare_and_swap_pair{0xbfa00000, 0x08200000};  // It is encoded among the exclusive accesses.
constexpr Encoding plain_branch_register{0xff9ffc1f, 0xd61f0000};  // br, blr and ret, without authentication

std::optional<unsigned> register_number(std::string_view name) {
  for (unsigned number = 0; number < register_names.size(); ++number) {
    if (name == register_names[number] || name == "x" + std::to_string(number) || name == "w" + std::to_string(number))
      return number;
  }
  return std::nullopt;
}

/// `REGISTER`, `NUMBER` or `[REGISTER,OFFSET]`
Operand parse_operand(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, "[,#]%$");
  if (parts.empty() || parts.size() > 2) return {};
  if (const auto number = parse_signed(parts.front()); number && !text.ends_with(']'))
    return {Operand::Kind::constant, 0, *number};
  const auto base = register_number(parts.front());
  const auto offset = parse_signed(parts.size() == 2 ? parts.back() : "0");
  if (!base || !offset) return {};
  return {text.ends_with(']') ? Operand::Kind::memory : Operand::Kind::in_register, *base, *offset};
}

bool may_be_jump(Bytes code) { return branch_immediate.has(Cursor(code).u32()); }

RelocationKind relocation(std::uint32_t type) {
  switch (type) {
    case R_AARCH64_ABS64:
      return {8, false};
    case R_AARCH64_ABS32:
      return {4, false};
    case R_AARCH64_PREL64:
      return {8, true};
    case R_AARCH64_PREL32:
      return {4, true};
    default:
      return {};
  }
}

void decode_flow(std::uint32_t word, LinkAddress address, DecodedInstruction& instruction) {
  using enum DecodedInstruction::Flow;
  const auto go_to = [&](DecodedInstruction::Flow flow, unsigned shift, unsigned bits) {
    instruction.flow = flow;
    instruction.target = address + static_cast<std::uint64_t>(sign_extend(word >> shift, bits) * 4);
  };
  if (branch_immediate.has(word)) {
    go_to(word >> 31 != 0 ? call : jump, 0, 26);
  } else if (branch_conditional.has(word) || compare_and_branch.has(word)) {
    go_to(branch, 5, 19);
  } else if (test_and_branch.has(word)) {
    go_to(branch, 5, 14);
  } else if (branch_register.has(word)) {
    const unsigned operation = (word >> 21) & 7;
    instruction.flow = operation == 0 ? jump : operation == 1 ? call : leave;
  } else if (exception.has(word)) {
    instruction.flow = breakpoint.has(word) ? trap : call;
  }
}

/// The kernel steps only these hints. The others wait, yield or authenticate.
bool is_steppable_hint(std::uint32_t word) {
  // nop, xpaclri, the six that sign a pointer, and the four forms of bti.
  constexpr std::array<unsigned, 12> numbers{0, 7, 8, 10, 24, 25, 26, 27, 32, 34, 36, 38};
  return std::ranges::count(numbers, Arm64Word(word).field(5, 7)) != 0;
}

bool can_step(std::uint32_t word) {
  if (hint.has(word)) return is_steppable_hint(word);
  if (branch_register.has(word)) return plain_branch_register.has(word);
  // The kernel simulates a literal's load into a general register. It steps that into a vector register, which then
  // reads from the wrong place.
  if (load_literal.has(word)) return Arm64Word(word).field(26, 1) == 0 && Arm64Word(word).field(30, 2) != 3;
  return !exception.has(word) && !write_system_register.has(word) && !write_processor_state.has(word) &&
         !read_interrupt_mask.has(word) && !exclusive_access.has(word) && !copy_or_set_memory.has(word);
}

std::optional<DecodedInstruction> decode(Bytes code, LinkAddress address) {
  if (code.size() < 4 || address.value % 4 != 0) return std::nullopt;
  const std::uint32_t word = Cursor(code).u32();
  DecodedInstruction instruction{.size = 4};
  decode_flow(word, address, instruction);
  instruction.can_step = can_step(word);
  instruction.takes_uprobe = instruction.can_step && !load_literal.has(word);
  if (exclusive_access.has(word) && !compare_and_swap_pair.has(word))
    instruction.exclusive =
        Arm64Word(word).field(22, 1) != 0 ? DecodedInstruction::Exclusive::load : DecodedInstruction::Exclusive::store;
  return instruction;
}

std::optional<LinkAddress> call_target(Bytes code, LinkAddress address) {
  const std::uint32_t word = Cursor(code).u32();
  if (!branch_immediate.has(word) || word >> 31 == 0) return std::nullopt;
  return address + static_cast<std::uint64_t>(sign_extend(word, 26) * 4);
}

std::size_t entry_padding(Bytes code) {
  Cursor words(code);
  std::size_t size = landing_pad.has(words.u32()) ? 4 : 0;
  words.seek(size);
  if (nop.has(words.u32()) && nop.has(words.u32())) size += 8;  // Where ftrace patches its call in.
  return size;
}

bool starts_with_hook(Bytes code) {
  constexpr std::uint32_t keep_link_register = 0xaa1e03e9;  // mov x9, x30
  const std::size_t padding = entry_padding(code);
  return padding >= 8 || Cursor(code, padding).u32() == keep_link_register;
}

/// `adrp x16, PAGE; ldr x17, [x16, OFFSET]`
std::optional<LinkAddress> slot_of_stub(Bytes code, LinkAddress address) {
  Cursor words(code, entry_padding(code));
  const std::uint64_t page = (address.value + words.offset()) >> 12;
  const std::uint32_t first = words.u32();
  const std::uint32_t second = words.u32();
  if (!page_address.has(first) || !Encoding{0xffc00000, 0xf9400000}.has(second)) return std::nullopt;
  return LinkAddress{((page + address_distance(first)) << 12) + std::uint64_t{second >> 10 & 0xfff} * 8};
}

// cmp INDEX, LAST; ...; adrp + add TABLE; ldrb or ldrh; adr ORIGIN; add, times 4; br
std::vector<JumpTable> jump_tables(Bytes code, LinkAddress address) {
  constexpr Encoding compare_immediate{0x7f80001f, 0x7100001f};
  constexpr Encoding load_by_register{0x3f200c00, 0x38200800};
  JumpTable table{.scale = 4};
  std::optional<unsigned> base;
  bool has_page = false;
  for (std::size_t at = code.size() / 4 * 4; at != 0 && (!has_page || table.count == UINT64_MAX);) {
    const std::uint32_t bits = Cursor(code, at -= 4).u32();
    const Arm64Word word(bits);
    if (!base && word.is(add_register)) table.is_signed = word.field(21, 1) != 0 && word.field(15, 1) != 0;
    if (word.is(near_address) && table.origin.value == 0) table.origin = address + at + address_distance(bits);
    if (!base && word.is(load_by_register)) {
      base = word.field(5);
      table.entry_size = 1U << word.field(30, 2);
    }
    if (!base) continue;
    const bool sets_base = !has_page && word.field(0) == base;
    if (sets_base && word.is(add_immediate)) {
      base = word.field(5);
      table.address = {word.field(10, 12)};
    } else if (sets_base && word.is(page_address)) {
      has_page = true;
      table.address = table.address + ((((address.value + at) >> 12) + address_distance(bits)) << 12);
    }
    if (table.count == UINT64_MAX && word.is(compare_immediate))
      table.count = (word.field(10, 12) << (12 * word.field(22, 1))) + 1;
  }
  return has_page ? std::vector{table} : std::vector<JumpTable>();
}

}  // namespace aarch64
}  // namespace

const Arch arm64{.name = "arm64",
                 .triplet = "aarch64-linux-gnu",
                 .elf_machine = EM_AARCH64,
                 .registers = aarch64::register_names,
                 .saved_registers = aarch64::saved_registers,
                 .saved_instruction_pointer = 256,
                 .saved_flags = 264,
                 .flags = {.zero = 30, .negative = 31, .carry = 29, .overflow = 28, .carries_if_below = false},
                 .argument_registers = aarch64::argument_registers,
                 .return_register = 0,
                 .second_return_register = 1,
                 .stack_pointer = 31,
                 .frame_pointer = 29,
                 .preserved_registers = 0xbff80000,
                 .link_register = 30,
                 .user_address_bits = 48,
                 .kernel_half_bit = 55,
                 .goroutine_register = 28,
                 .load_time_relocation = R_AARCH64_RELATIVE,
                 .slot_relocation = R_AARCH64_GLOB_DAT,
                 .fixed_instruction_size = 4,
                 .kernel = {.system_calls = &arm64_system_calls,
                            .blacklists_irq_entry = true,
                            .refuses_ftrace_sites = true,
                            .refuses_fault_fixups = true,
                            .hooks_with_two_nops = true,
                            .lacks_nmi = true,
                            .source_folder = "arm64",
                            .sure_options = "#define CONFIG_ARM64\n"},
                 .register_number = aarch64::register_number,
                 .parse_operand = aarch64::parse_operand,
                 .may_be_jump = aarch64::may_be_jump,
                 .relocation = aarch64::relocation,
                 .decode = aarch64::decode,
                 .call_target = aarch64::call_target,
                 .entry_padding = aarch64::entry_padding,
                 .slot_of_stub = aarch64::slot_of_stub,
                 .starts_with_hook = aarch64::starts_with_hook,
                 .lift = lift_arm64,
                 .jump_tables = aarch64::jump_tables};

}  // namespace probeline
