#include "arch/arch.h"
#include "arch/transfer.h"
#include "arch/zydis.h"

namespace probeline {
namespace {

std::optional<unsigned> whole_register(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.size >= 32 ? dwarf_number_of(operand.reg.value)
                                                                           : std::nullopt;
}

MemoryOperand address_of(const ZydisDecodedOperand& operand, LinkAddress next) {
  const std::uint64_t origin = operand.mem.base == ZYDIS_REGISTER_RIP ? next.value : 0;
  return {dwarf_number_of(operand.mem.base), dwarf_number_of(operand.mem.index),
          std::max<unsigned>(operand.mem.scale, 1),
          static_cast<std::int64_t>(origin + static_cast<std::uint64_t>(operand.mem.disp.value))};
}

bool is_plain_move(ZydisMnemonic mnemonic) {
  return mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVZX || mnemonic == ZYDIS_MNEMONIC_MOVSX ||
         mnemonic == ZYDIS_MNEMONIC_MOVSXD || mnemonic == ZYDIS_MNEMONIC_CDQE;
}

/// The new value of the register `to`, which is the first operand.
std::optional<MemoryOperand> sum_for(const X86Instruction& instruction, unsigned to, LinkAddress next) {
  constexpr std::int64_t largest_scale = 1 << 20;
  const ZydisMnemonic mnemonic = instruction.decoded.mnemonic;
  const ZydisDecodedOperand& second = instruction.operands[1];
  const ZydisDecodedOperand& third = instruction.operands[2];
  const auto other = whole_register(second);
  if (mnemonic == ZYDIS_MNEMONIC_LEA) return address_of(second, next);
  if (mnemonic == ZYDIS_MNEMONIC_INC || mnemonic == ZYDIS_MNEMONIC_DEC)
    return MemoryOperand{.base = to, .displacement = mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1};
  if (other && is_plain_move(mnemonic)) return MemoryOperand{other};
  if (other && mnemonic == ZYDIS_MNEMONIC_ADD) return MemoryOperand{to, other};
  if (other == to && mnemonic == ZYDIS_MNEMONIC_XOR) return MemoryOperand{};
  if (other && mnemonic == ZYDIS_MNEMONIC_IMUL && third.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && third.imm.value.s > 0 &&
      third.imm.value.s < largest_scale)
    return MemoryOperand{.index = other, .scale = static_cast<unsigned>(third.imm.value.s)};
  if (second.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return std::nullopt;
  const std::int64_t number = second.imm.value.s;
  if (mnemonic == ZYDIS_MNEMONIC_MOV) return MemoryOperand{.displacement = number};
  if (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB)
    return MemoryOperand{.base = to, .displacement = mnemonic == ZYDIS_MNEMONIC_ADD ? number : -number};
  if (mnemonic == ZYDIS_MNEMONIC_SHL && number >= 0 && number < 20)
    return MemoryOperand{.index = to, .scale = 1U << number};
  return std::nullopt;
}

void add_stack_operation(const X86Instruction& instruction, Transfer& transfer) {
  const ZydisInstructionCategory category = instruction.decoded.meta.category;
  const unsigned stack = x86_64.stack_pointer;
  const auto operand = whole_register(instruction.operands[0]);
  if (category == ZYDIS_CATEGORY_PUSH || instruction.decoded.mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
    transfer.assignment = {stack, {.base = stack, .displacement = -8}};
    transfer.accesses.push_back({.address = transfer.assignment->sum, .size = 8, .writes = true, .operand = operand});
  } else if (category == ZYDIS_CATEGORY_POP || instruction.decoded.mnemonic == ZYDIS_MNEMONIC_POPFQ) {
    transfer.assignment = {stack, {.base = stack, .displacement = 8}};
    transfer.accesses.push_back({.address = {stack}, .size = 8, .reads = true});
    if (operand != stack) transfer.accesses.back().operand = operand;
  } else if (instruction.decoded.mnemonic == ZYDIS_MNEMONIC_LEAVE) {
    transfer.assignment = {stack, {.base = x86_64.frame_pointer, .displacement = 8}};
  } else if (category == ZYDIS_CATEGORY_CALL) {
    transfer.writes = 0;
  }
}

}  // namespace

Transfer x86_64_transfer(Bytes code, LinkAddress address) {
  Transfer transfer;
  const auto instruction = decode_x86(code);
  if (!instruction) return transfer;
  const ZydisDecodedInstruction& decoded = instruction->decoded;
  const ZydisInstructionCategory category = decoded.meta.category;
  if (category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_NOP || category == ZYDIS_CATEGORY_PREFETCH ||
      decoded.operand_count == 0)
    return transfer;
  const LinkAddress next = address + decoded.length;
  const ZydisDecodedOperand& first = instruction->operands[0];
  for (const ZydisDecodedOperand& operand : instruction->all_operands()) {
    const bool writes = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && writes) transfer.writes |= register_bit(operand.reg.value);
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type != ZYDIS_MEMOP_TYPE_MEM ||
        (operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && operand.mem.segment == ZYDIS_REGISTER_SS))
      continue;
    transfer.accesses.push_back(
        {address_of(operand, next), operand.size / 8U, (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0, writes,
         operand.mem.segment == ZYDIS_REGISTER_GS || operand.mem.segment == ZYDIS_REGISTER_FS,
         is_plain_move(decoded.mnemonic) ? whole_register(instruction->operands[writes ? 1 : 0]) : std::nullopt});
  }
  const auto to = whole_register(first);
  if (const auto sum = to && decoded.operand_count > 1 ? sum_for(*instruction, *to, next) : std::nullopt)
    transfer.assignment = {
        *to, *sum, first.size < 64 || (whole_register(instruction->operands[1]) && instruction->operands[1].size < 64)};
  transfer.divides = decoded.mnemonic == ZYDIS_MNEMONIC_DIV || decoded.mnemonic == ZYDIS_MNEMONIC_IDIV;
  if (transfer.divides && first.type == ZYDIS_OPERAND_TYPE_REGISTER)
    transfer.divisor_register = dwarf_number_of(first.reg.value);
  add_stack_operation(*instruction, transfer);
  return transfer;
}

}  // namespace probeline
