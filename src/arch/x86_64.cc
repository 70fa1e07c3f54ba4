#include <elf.h>

#include <algorithm>
#include <array>

#include "arch/arch.h"
#include "arch/zydis.h"
#include "base/cursor.h"
#include "base/text.h"

namespace probeline {
namespace {
namespace x86 {

constexpr std::array<std::string_view, 16> register_names{"ax", "dx", "cx",  "bx",  "si",  "di",  "bp",  "sp",
                                                          "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"};

constexpr std::array<std::uint16_t, 16> saved_registers{80, 96, 88, 40, 104, 112, 32, 152,
                                                        72, 64, 56, 48, 24,  16,  8,  0};
constexpr std::array<unsigned, 6> argument_registers{5, 4, 1, 2, 8, 9};

std::optional<unsigned> register_number(std::string_view name) {
  for (unsigned number = 0; number < register_names.size(); ++number) {
    const std::string whole(register_names[number]);
    const std::string low_byte = (whole.ends_with('x') ? whole.substr(0, 1) : whole) + "l";
    if (std::ranges::count(std::array{whole, "r" + whole, "e" + whole, whole + "d", whole + "w", whole + "b", low_byte},
                           name) != 0)
      return number;
  }
  return std::nullopt;
}

/// `%REGISTER`, `$NUMBER` or `OFFSET(%REGISTER)`
Operand parse_operand(std::string_view text) {
  if (consume(text, "$"))
    return parse_signed(text) ? Operand{Operand::Kind::constant, 0, *parse_signed(text)} : Operand{};
  const std::vector<std::string_view> parts = split(text, "(%)");
  const auto base = parts.empty() || parts.size() > 2 ? std::nullopt : register_number(parts.back());
  const auto offset = parse_signed(parts.size() == 2 ? parts.front() : "0");
  if (!base || !offset) return {};
  return {text.ends_with(')') ? Operand::Kind::memory : Operand::Kind::in_register, *base, *offset};
}

bool may_be_jump(Bytes code) { return !code.empty() && (code[0] == 0xe9 || code[0] == 0xeb); }

RelocationKind relocation(std::uint32_t type) {
  switch (type) {
    case R_X86_64_64:
      return {8, false};
    case R_X86_64_32:
    case R_X86_64_32S:
      return {4, false};
    case R_X86_64_PC64:
      return {8, true};
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
      return {4, true};
    default:
      return {};
  }
}

DecodedInstruction::Flow flow_of(const ZydisDecodedInstruction& decoded) {
  constexpr std::array traps{ZYDIS_MNEMONIC_UD1, ZYDIS_MNEMONIC_UD2, ZYDIS_MNEMONIC_INT3};
  if (std::ranges::count(traps, decoded.mnemonic) != 0) return DecodedInstruction::Flow::trap;
  switch (decoded.meta.category) {
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_SYSCALL:
      return DecodedInstruction::Flow::call;
    case ZYDIS_CATEGORY_UNCOND_BR:
      return DecodedInstruction::Flow::jump;
    case ZYDIS_CATEGORY_COND_BR:
      return DecodedInstruction::Flow::branch;
    case ZYDIS_CATEGORY_RET:
      return DecodedInstruction::Flow::leave;
    default:
      return DecodedInstruction::Flow::next;
  }
}

// A refusal is silent if the file is mapped only later. Worse, the kernel tells the instructions that it emulates by
// their opcode alone, so it takes `vmovdqu` (0x7f after a VEX prefix) for `jg`, and the store never happens.
bool takes_uprobe(const ZydisDecodedInstruction& decoded) {
  constexpr std::string_view refused_prefixes = "\xf0\x26\x2e\x36\x3e";  // lock, es, cs, ss and ds
  for (const auto& prefix : std::span(decoded.raw.prefixes).first(decoded.raw.prefix_count)) {
    if (refused_prefixes.find(static_cast<char>(prefix.value)) != std::string_view::npos) return false;
  }
  if (decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY)
    return decoded.mnemonic != ZYDIS_MNEMONIC_INT3 && decoded.mnemonic != ZYDIS_MNEMONIC_HLT;
  // The one-byte opcodes that are emulated, and those that a program cannot use or that need a fix-up.
  constexpr std::string_view mistaken =
      "\x06\x07\x0e\x16\x17\x1e\x1f\x27\x2f\x37\x3f\x60\x61\x62\x6c\x6d\x6e\x6f\x82\x90\x9a\x9d\xc2\xc3\xca\xcb\xcc\xcd"
      "\xce\xcf\xd4\xd5\xd6\xe4\xe5\xe6\xe7\xe8\xe9\xea\xeb\xec\xed\xee\xef\xf1\xf4\xfa\xfb\xff";
  return decoded.opcode >> 4 != 7 && mistaken.find(static_cast<char>(decoded.opcode)) == std::string_view::npos;
}

std::optional<DecodedInstruction> decode(Bytes code, LinkAddress address) {
  // `lkgs %reg` is newer than Zydis 4.0.
  if (code.size() >= 4 && as_text(code).starts_with(std::string_view("\xf2\x0f\x00", 3)) && code[3] >> 3 == 0x1e)
    return DecodedInstruction{.size = 4};
  const auto found = decode_x86(code);
  if (!found) return std::nullopt;
  const ZydisDecodedInstruction& decoded = found->decoded;
  DecodedInstruction instruction{.size = decoded.length, .flow = flow_of(decoded)};
  instruction.can_step = decoded.mnemonic != ZYDIS_MNEMONIC_INT3 && decoded.mnemonic != ZYDIS_MNEMONIC_IRETQ;
  instruction.takes_uprobe = takes_uprobe(decoded);
  for (const ZydisDecodedOperand& operand : found->all_operands()) {
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand.imm.is_relative != 0) {
      instruction.target = address + decoded.length + operand.imm.value.u;
    } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == ZYDIS_REGISTER_RIP) {
      instruction.data = address + decoded.length + static_cast<std::uint64_t>(operand.mem.disp.value);
    }
  }
  return instruction;
}

std::optional<LinkAddress> call_target(Bytes code, LinkAddress address) {
  if (code.size() < 5 || code[0] != 0xe8) return std::nullopt;
  return address + 5 + static_cast<std::uint64_t>(Cursor(code, 1).read<std::int32_t>());
}

std::size_t entry_padding(Bytes code) {
  std::string_view rest = as_text(code);
  consume(rest, "\xf3\x0f\x1e\xfa");  // endbr64
  return code.size() - rest.size();
}

bool starts_with_hook(Bytes code) {
  std::string_view rest = as_text(code.subspan(entry_padding(code)));
  // The kernel seals the landing pad of a function that no pointer leads to, with one of two NOPs.
  if (!consume(rest, std::string_view("\x66\x0f\x1f\x00", 4))) consume(rest, "\x0f\x1f\x40\xd6");
  return rest.starts_with(std::string_view("\x0f\x1f\x44\x00\x00", 5)) || rest.starts_with('\xe8');
}

std::optional<LinkAddress> slot_of_stub(Bytes code, LinkAddress address) {
  const std::size_t padding = entry_padding(code);
  const auto jump = decode(code.subspan(padding), address + padding);
  return jump ? jump->data : std::nullopt;
}

// Position-independent code has `lea TABLE(%rip)` somewhere before the jump, and distances in the table. Other code has
// `TABLE(,%reg,8)`, and addresses.
std::vector<JumpTable> jump_tables(Bytes code, LinkAddress address) {
  std::vector<JumpTable> tables;
  for (std::size_t at = 0; const auto instruction = decode_x86(code.subspan(at));) {
    at += instruction->decoded.length;
    for (const ZydisDecodedOperand& operand : instruction->all_operands()) {
      if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
      const auto displacement = static_cast<std::uint64_t>(operand.mem.disp.value);
      if (operand.mem.base == ZYDIS_REGISTER_RIP && instruction->decoded.mnemonic == ZYDIS_MNEMONIC_LEA) {
        tables.push_back({address + at + displacement, {}, 8});  // The labels of a computed `goto`.
        tables.push_back({address + at + displacement, address + at + displacement, 4});
      }
      if (operand.mem.base == ZYDIS_REGISTER_NONE && operand.mem.scale == 8) tables.push_back({{displacement}, {}, 8});
    }
  }
  std::ranges::reverse(tables);
  return tables;
}

}  // namespace x86
}  // namespace

std::optional<X86Instruction> decode_x86(Bytes code) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  X86Instruction instruction;
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction.decoded,
                                         instruction.operands.data())))
    return std::nullopt;
  return instruction;
}

std::optional<unsigned> dwarf_number_of(ZydisRegister name) {
  // The processor numbers its first eight registers in another order than DWARF does.
  constexpr std::array<unsigned, 16> dwarf_numbers{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) return std::nullopt;
  return dwarf_numbers[static_cast<std::size_t>(whole - ZYDIS_REGISTER_RAX)];
}

const Arch x86_64{
    .name = "x86-64",
    .triplet = "x86_64-linux-gnu",
    .elf_machine = EM_X86_64,
    .registers = x86::register_names,
    .saved_registers = x86::saved_registers,
    .saved_instruction_pointer = 128,
    .saved_flags = 144,
    .flags = {.zero = 6, .negative = 7, .carry = 0, .overflow = 11, .carries_if_below = true},
    .argument_registers = x86::argument_registers,
    .return_register = 0,
    .second_return_register = 1,
    .stack_pointer = 7,
    .frame_pointer = 6,
    .preserved_registers = 0xf0c8,
    .thread_pointer_member = "fsbase",
    .instruction_pointer = 16,
    .user_address_bits = 64,
    .kernel_half_bit = 63,
    .goroutine_register = 14,
    .load_time_relocation = R_X86_64_RELATIVE,
    .slot_relocation = R_X86_64_GLOB_DAT,
    .fixed_instruction_size = 0,
    .kernel = {.system_calls = &x86_64_system_calls,
               .emulated_call_size = 5,
               .probe_overshoot = 1,
               .skipped_landing_pad = 4,
               .source_folder = "x86",
               .sure_options = "#define CONFIG_X86_64\n#undef CONFIG_X86_32\n#define CONFIG_PAGE_SHIFT 12\n",
               .breakpoints = 4},
    .register_number = x86::register_number,
    .parse_operand = x86::parse_operand,
    .may_be_jump = x86::may_be_jump,
    .relocation = x86::relocation,
    .decode = x86::decode,
    .call_target = x86::call_target,
    .entry_padding = x86::entry_padding,
    .slot_of_stub = x86::slot_of_stub,
    .starts_with_hook = x86::starts_with_hook,
    .lift = lift_x86_64,
    .jump_tables = x86::jump_tables};

}  // namespace probeline
