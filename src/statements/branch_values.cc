#include "statements/branch_values.h"

namespace probeline {
namespace {

Expression either(const Expression& a, const Expression& b) { return combine(Operation::bit_or, a, b); }
Expression opposite(const Expression& truth) { return combine(Operation::bit_xor, truth, constant(1)); }

/// For the first of a test and its opposite.
Expression by_flags(const FlagBits& bits, FlagTest test) {
  const auto flag = [](unsigned bit) { return extract(leaf(Operation::flags), bit, 1, false); };
  const Expression less = combine(Operation::bit_xor, flag(bits.negative), flag(bits.overflow));
  const Expression below = bits.carries_if_below ? flag(bits.carry) : opposite(flag(bits.carry));
  switch (test) {
    case FlagTest::equal:
      return flag(bits.zero);
    case FlagTest::less:
      return less;
    case FlagTest::greater:
      return opposite(either(less, flag(bits.zero)));
    case FlagTest::below:
      return below;
    case FlagTest::above:
      return opposite(either(below, flag(bits.zero)));
    default:
      return flag(bits.negative);
  }
}

/// arm64 has branches that compare a register with zero, or test one of its bits.
Expression by_operands(const Effect& effect) {
  const Expression a = value_of(effect.a, effect.bits);
  const Expression b = value_of(effect.b, effect.bits);
  if (!a || !b) return nullptr;
  return effect.kind == Effect::Kind::test ? combine(Operation::equal, combine(Operation::bit_and, a, b), constant(0))
                                           : combine(Operation::equal, a, b);
}

}  // namespace

Expression value_of(const Operand& operand, unsigned bits) {
  const auto number = static_cast<std::uint64_t>(operand.number);
  switch (operand.kind) {
    case Operand::Kind::constant:
      return extract(constant(number), 0, bits, false);
    case Operand::Kind::in_register:
      return extract(read_register(operand.base), 0, bits, false);
    case Operand::Kind::memory:
      return load(plus(read_register(operand.base), number), bits / 8);
    default:
      return nullptr;
  }
}

Expression will_branch(const Arch& arch, const Instruction& instruction) {
  const Effect& effect = instruction.effect;
  if (instruction.decoded.flow != DecodedInstruction::Flow::branch || instruction.next.size() != 2 ||
      instruction.is_patched_edge || effect.condition >= FlagTest::other)
    return nullptr;
  const auto number = static_cast<int>(effect.condition);
  const Expression holds =
      effect.reads_flags ? by_flags(arch.flags, static_cast<FlagTest>(number & ~1)) : by_operands(effect);
  return holds && number % 2 != 0 ? opposite(holds) : holds;
}

Expression indirect_target(const Instruction& instruction) {
  const Effect& effect = instruction.effect;
  if (effect.target_register) return read_register(*effect.target_register);
  if (!effect.target_slot) return nullptr;
  const auto& [base, index, scale, displacement] = *effect.target_slot;
  const Expression scaled = index ? combine(Operation::multiply, read_register(*index), constant(scale)) : constant(0);
  return load(plus(base ? combine(Operation::add, read_register(*base), scaled) : scaled,
                   static_cast<std::uint64_t>(displacement)),
              8);
}

}  // namespace probeline
