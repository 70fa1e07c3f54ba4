#include "arch/arch.h"
#include "arch/zydis.h"

namespace probeline {
namespace {

Operand operand_of(const ZydisDecodedOperand& operand) {
  if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return {Operand::Kind::constant, 0, operand.imm.value.s};
  const bool is_high_byte = operand.reg.value >= ZYDIS_REGISTER_AH && operand.reg.value <= ZYDIS_REGISTER_BH;
  if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && !is_high_byte && dwarf_number_of(operand.reg.value))
    return {Operand::Kind::in_register, *dwarf_number_of(operand.reg.value)};
  if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.index == ZYDIS_REGISTER_NONE &&
      operand.mem.segment != ZYDIS_REGISTER_GS && operand.mem.segment != ZYDIS_REGISTER_FS &&
      dwarf_number_of(operand.mem.base))
    return {Operand::Kind::memory, *dwarf_number_of(operand.mem.base), operand.mem.disp.value};
  return {};
}

/// The low four bits of the opcode, in jcc and cmovcc alike.
FlagTest condition_of(const ZydisDecodedInstruction& decoded) {
  using enum FlagTest;
  constexpr std::array tests{other,    not_other,    below, not_below, equal, not_equal, not_above,   above,
                             negative, not_negative, other, not_other, less,  not_less,  not_greater, greater};
  return decoded.opcode >= 0xe0 ? other : tests.at(decoded.opcode & 0xfU);  // loop and jrcxz
}

void find_target(const ZydisDecodedOperand& operand, Effect& effect) {
  if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) effect.target_register = dwarf_number_of(operand.reg.value);
  if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base != ZYDIS_REGISTER_RIP)
    effect.target_slot = {dwarf_number_of(operand.mem.base), dwarf_number_of(operand.mem.index), operand.mem.scale,
                          operand.mem.disp.value};
}

void classify(const X86Instruction& instruction, Effect& effect) {
  const Operand first = operand_of(instruction.operands[0]);
  const Operand second = operand_of(instruction.operands[1]);
  const auto make = [&](Effect::Kind kind, Operand a, Operand b = {}) {
    std::tie(effect.kind, effect.a, effect.b) = std::tuple(kind, a, b);
  };
  const ZydisMnemonic mnemonic = instruction.decoded.mnemonic;
  const bool is_with_itself =
      first.kind == Operand::Kind::in_register && second.kind == first.kind && first.base == second.base;
  effect.bits = instruction.operands[0].size;
  if (mnemonic == ZYDIS_MNEMONIC_CMP || mnemonic == ZYDIS_MNEMONIC_TEST) {
    make(mnemonic == ZYDIS_MNEMONIC_CMP ? Effect::Kind::compare : Effect::Kind::test, first, second);
  } else if (instruction.decoded.meta.category == ZYDIS_CATEGORY_CMOV) {
    make(Effect::Kind::select, second, first);
  } else if (mnemonic == ZYDIS_MNEMONIC_XOR && is_with_itself) {
    make(Effect::Kind::move, {Operand::Kind::constant});
    effect.reads = 0;
  } else if (mnemonic == ZYDIS_MNEMONIC_MOV ||
             (mnemonic == ZYDIS_MNEMONIC_OR && second.kind == Operand::Kind::constant && second.number == -1)) {
    make(Effect::Kind::move, second);
  } else if (mnemonic == ZYDIS_MNEMONIC_MOVZX || mnemonic == ZYDIS_MNEMONIC_MOVSX ||
             mnemonic == ZYDIS_MNEMONIC_MOVSXD || mnemonic == ZYDIS_MNEMONIC_CDQE) {
    make(Effect::Kind::move, second);
    effect.bits = instruction.operands[1].size;
    effect.extends_sign = mnemonic != ZYDIS_MNEMONIC_MOVZX;
  }
  if ((instruction.operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) effect.to = first;
}

}  // namespace

Effect x86_64_effect(Bytes code) {
  Effect effect;
  const auto instruction = decode_x86(code);
  if (!instruction || instruction->decoded.meta.category == ZYDIS_CATEGORY_WIDENOP) return effect;
  for (const ZydisDecodedOperand& operand : instruction->all_operands()) {
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY)
      effect.reads |= register_bit(operand.mem.base) | register_bit(operand.mem.index);
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
    const bool is_read = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
    const bool is_written = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    const bool is_flags = ZydisRegisterGetClass(operand.reg.value) == ZYDIS_REGCLASS_FLAGS;
    effect.reads |= is_read ? register_bit(operand.reg.value) : 0;
    effect.writes |= is_written ? register_bit(operand.reg.value) : 0;
    effect.sets_flags |= is_flags && is_written;
    effect.reads_flags |= is_flags && is_read;
  }
  const ZydisInstructionCategory category = instruction->decoded.meta.category;
  if (category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_CMOV)
    effect.condition = condition_of(instruction->decoded);
  if (category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_UNCOND_BR)
    find_target(instruction->operands[0], effect);
  if (instruction->decoded.operand_count != 0) classify(*instruction, effect);
  return effect;
}

}  // namespace probeline
