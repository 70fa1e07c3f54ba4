#include <Zydis/Zydis.h>
#include <elf.h>

#include <array>

#include "arch/arch.h"
#include "base/text.h"

namespace probeline {
namespace {

constexpr std::array<std::string_view, 16> register_names{"ax", "dx", "cx",  "bx",  "si",  "di",  "bp",  "sp",
                                                          "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15"};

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

std::uint32_t register_bit(ZydisRegister name) {
  // The processor numbers its first eight registers in another order than DWARF does.
  constexpr std::array<unsigned, 16> dwarf_numbers{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) return 0;
  return 1U << dwarf_numbers[static_cast<std::size_t>(whole - ZYDIS_REGISTER_RAX)];
}

Instruction::Flow flow_of(const ZydisDecodedInstruction& decoded) {
  if (decoded.mnemonic == ZYDIS_MNEMONIC_UD2 || decoded.mnemonic == ZYDIS_MNEMONIC_INT3) return Instruction::Flow::trap;
  switch (decoded.meta.category) {
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_SYSCALL:
      return Instruction::Flow::call;
    case ZYDIS_CATEGORY_UNCOND_BR:
      return Instruction::Flow::jump;
    case ZYDIS_CATEGORY_COND_BR:
      return Instruction::Flow::branch;
    case ZYDIS_CATEGORY_RET:
      return Instruction::Flow::leave;
    default:
      return Instruction::Flow::next;
  }
}

std::optional<Instruction> decode(Bytes code, LinkAddress address) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &decoded, operands.data()))) {
    return std::nullopt;
  }
  Instruction instruction{.size = decoded.length, .flow = flow_of(decoded)};
  instruction.can_step = decoded.mnemonic != ZYDIS_MNEMONIC_INT3 && decoded.mnemonic != ZYDIS_MNEMONIC_IRETQ;
  if (instruction.flow == Instruction::Flow::call) instruction.may_write = UINT32_MAX;
  for (const ZydisDecodedOperand& operand : std::span(operands).first(decoded.operand_count)) {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) {
      instruction.may_write |= register_bit(operand.reg.value);
    } else if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand.imm.is_relative != 0) {
      instruction.target = address + decoded.length + operand.imm.value.u;
    } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == ZYDIS_REGISTER_RIP) {
      instruction.data = address + decoded.length + static_cast<std::uint64_t>(operand.mem.disp.value);
    }
  }
  return instruction;
}

std::size_t entry_padding(Bytes code) {
  std::string_view rest = as_text(code);
  consume(rest, "\xf3\x0f\x1e\xfa");  // endbr64
  return code.size() - rest.size();
}

std::optional<LinkAddress> slot_of_stub(Bytes code, LinkAddress address) {
  const std::size_t padding = entry_padding(code);
  const auto jump = decode(code.subspan(padding), address + padding);
  return jump ? jump->data : std::nullopt;
}

}  // namespace

const Arch x86_64{.name = "x86-64",
                  .registers = register_names,
                  .stack_pointer = 7,
                  .load_time_relocation = R_X86_64_RELATIVE,
                  .slot_relocation = R_X86_64_GLOB_DAT,
                  .fixed_instruction_size = 0,
                  .relocation = relocation,
                  .decode = decode,
                  .entry_padding = entry_padding,
                  .slot_of_stub = slot_of_stub};

}  // namespace probeline
