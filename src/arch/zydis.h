// What the files for x86-64 share.
#pragma once

#include <Zydis/Zydis.h>

#include <array>
#include <optional>
#include <span>

#include "base/flat_array.h"

namespace probeline {

struct X86Instruction {
  ZydisDecodedInstruction decoded;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  std::span<const ZydisDecodedOperand> all_operands() const { return std::span(operands).first(decoded.operand_count); }
};

std::optional<X86Instruction> decode_x86(Bytes code);
/// Of the general register that a register is part of.
std::optional<unsigned> dwarf_number_of(ZydisRegister name);

}  // namespace probeline
