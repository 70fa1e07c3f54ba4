#include "statements/branch_values.h"

namespace probeline {
namespace {

Expression either(const Expression& a, const Expression& b) { return combine(Operation::bit_or, a, b); }
Expression opposite(const Expression& truth) { return combine(Operation::bit_xor, truth, constant(1)); }

/// For the first of a test and its opposite.
Expression by_flags(const FlagBits& bits, FlagCondition test) {
  const auto flag = [](unsigned bit) { return extract(leaf(Operation::flags), bit, 1, false); };
  const Expression less = combine(Operation::bit_xor, flag(bits.negative), flag(bits.overflow));
  const Expression below = bits.carries_if_below ? flag(bits.carry) : opposite(flag(bits.carry));
  switch (test) {
    case FlagCondition::equal:
      return flag(bits.zero);
    case FlagCondition::less:
      return less;
    case FlagCondition::greater:
      return opposite(either(less, flag(bits.zero)));
    case FlagCondition::below:
      return below;
    case FlagCondition::above:
      return opposite(either(below, flag(bits.zero)));
    case FlagCondition::negative:
      return flag(bits.negative);
    default:
      return flag(bits.overflow);
  }
}

using Operations = std::span<const MicroOperation>;

Expression value_after(Operations operations, Input input, unsigned bits = 64);

/// Of the last operation.
Expression address_in(Operations operations) {
  constexpr std::int64_t lowest_offset = -(1 << 24);  // Below it are the addresses of the kernel's image.
  const MicroOperation& access = operations.back();
  const Expression base = value_after(operations.first(operations.size() - 1), access.a);
  if (!base || constant_in(base) || access.is_per_cpu || access.displacement < lowest_offset) return nullptr;
  return plus(base, static_cast<std::uint64_t>(access.displacement));
}

/// Of the last operation, before it is cut to its size.
Expression result_in(Operations operations) {
  constexpr std::array<std::pair<Opcode, Operation>, 3> binary{{{Opcode::add, Operation::add},
                                                                {Opcode::bit_and, Operation::bit_and},
                                                                {Opcode::shift_left, Operation::shift_left}}};
  const MicroOperation& last = operations.back();
  const Operations before = operations.first(operations.size() - 1);
  if (last.opcode == Opcode::load) {
    const Expression address = address_in(operations);
    const bool is_overwritten = std::ranges::any_of(before, [&](const MicroOperation& other) {
      return other.opcode == Opcode::store && other.a == last.a && other.displacement == last.displacement;
    });
    return address && !is_overwritten && last.bits <= 64 ? load(address, last.bits / 8U) : nullptr;
  }
  const Expression a = value_after(before, last.a);
  if (!a || last.opcode == Opcode::copy) return a;
  if (last.opcode == Opcode::sign_extend) return extract(a, 0, last.bits, true);
  const auto* const found = std::ranges::find(binary, last.opcode, &std::pair<Opcode, Operation>::first);
  const Expression b = found != binary.end() ? value_after(before, last.b) : nullptr;
  return b ? combine(found->second, a, b) : nullptr;
}

/// The low `bits` of an input after some operations, from the registers and memory before them; else null.
Expression value_after(Operations operations, Input input, unsigned bits) {
  if (input.is_constant()) return extract(constant(static_cast<std::uint64_t>(input.number)), 0, bits, false);
  while (!operations.empty() && operations.back().to != input.location)
    operations = operations.first(operations.size() - 1);
  if (operations.empty()) return input.is_register() ? extract(read_register(input.location), 0, bits, false) : nullptr;
  const Expression result = result_in(operations);
  if (operations.back().opcode != Opcode::sign_extend) bits = std::min<unsigned>(bits, operations.back().bits);
  return result ? extract(result, 0, bits, false) : nullptr;
}

Expression target_in(Operations operations) {
  if (operations.empty() || operations.back().opcode != Opcode::jump) return nullptr;
  const Expression target = value_after(operations, operations.back().a);
  return target && !constant_in(target) ? target : nullptr;
}

}  // namespace

Expression will_branch(const Arch& arch, const Instruction& instruction) {
  const MicroOperations& operations = instruction.operations;
  const auto test = std::ranges::find(operations, Opcode::condition, &MicroOperation::opcode);
  if (instruction.decoded.flow != DecodedInstruction::Flow::branch || instruction.next.size() != 2 ||
      instruction.is_patched_edge || test == operations.end() || test->condition >= FlagCondition::other)
    return nullptr;
  const auto number = static_cast<int>(test->condition);
  // arm64 has branches that compare a register with zero, or one of its bits.
  const Expression holds =
      test == operations.begin()
          ? by_flags(arch.flags, static_cast<FlagCondition>(number & ~1))
          : combine(Operation::equal, value_after({operations.begin(), test - 1}, test[-1].a, test[-1].bits),
                    constant(0));
  return number % 2 != 0 ? opposite(holds) : holds;
}

Expression indirect_target(const Instruction& instruction) {
  return instruction.decoded.data ? nullptr : target_in(instruction.operations);
}

Expression indirect_target(const FlowGraph& flow, std::uint32_t probed, std::uint32_t instruction) {
  MicroOperations operations = flow.instructions[instruction].operations;
  while (instruction != probed) {
    instruction = flow.instructions[instruction].previous.front();
    const Instruction& earlier = flow.instructions[instruction];
    operations.insert(operations.begin(), earlier.operations.begin(), earlier.operations.end());
    if (!earlier.decoded.data && earlier.import.empty()) continue;
    // Its numbers are not those that it has at run time.
    for (MicroOperation& operation : std::span(operations).first(earlier.operations.size()))
      operation.opcode = Opcode::unknown;
  }
  return target_in(operations);
}

Expression accessed_address(const Instruction& instruction, std::size_t operation) {
  return address_in(Operations(instruction.operations).first(operation + 1));
}

}  // namespace probeline
