#include "arch/arm64_encoding.h"
#include "arch/transfer.h"
#include "base/cursor.h"

namespace probeline {
namespace {

constexpr Arm64Encoding any_with_offset{0x3b000000, 0x39000000};  // With the vector registers.
constexpr Arm64Encoding any_unscaled{0x3b200000, 0x38000000};
constexpr Arm64Encoding any_by_register{0x3b200c00, 0x38200800};
constexpr Arm64Encoding any_pair{0x3a000000, 0x28000000};
constexpr Arm64Encoding atomic_operation{0x3f200c00, 0x38200000};    // ldadd, swp, ldapr
constexpr Arm64Encoding ordered_access{0x3f000000, 0x08000000};      // ldxr, stlr, cas
constexpr Arm64Encoding move_bitfield{0x1f800000, 0x13000000};       // lsl, sbfiz, ubfiz
constexpr Arm64Encoding multiply_add{0x7f408000, 0x1b000000};        // madd, smaddl, umaddl
constexpr Arm64Encoding read_task_register{0xffffffe0, 0xd5384100};  // mrs from sp_el0

std::optional<unsigned> unless_zero(Arm64Word word, unsigned shift) {
  return word.bit(shift) == 0 ? std::nullopt : std::optional(word.field(shift));
}

void add_access(Transfer& transfer, Arm64Word word, MemoryOperand address, unsigned size, bool is_load,
                unsigned operand_at) {
  const auto operand = word.field(26, 1) != 0 ? std::nullopt : unless_zero(word, operand_at);
  transfer.accesses.push_back({address, size, is_load, !is_load, false, operand});
  if (is_load && operand) transfer.writes |= 1U << *operand;
}

/// `mode` is 1 where the base moves after the access, and 3 where it does before. Gives the access's address.
MemoryOperand move_base(Transfer& transfer, Arm64Word word, std::int64_t distance, unsigned mode) {
  const MemoryOperand moved{.base = word.field(5), .displacement = distance};
  if (mode % 2 == 0) return moved;
  transfer.assignment = {word.field(5), moved};
  transfer.writes |= 1U << word.field(5);
  return mode == 1 ? MemoryOperand{word.field(5)} : moved;
}

Transfer single_transfer(Arm64Word word) {
  Transfer transfer;
  const bool is_vector = word.field(26, 1) != 0;
  if (!is_vector && word.field(30, 2) == 3 && word.field(22, 2) == 2) return transfer;  // prfm
  const unsigned size = is_vector && word.field(23, 1) != 0 ? 16 : 1U << word.field(30, 2);
  const MemoryOperand address =
      word.is(any_with_offset)
          ? MemoryOperand{.base = word.field(5), .displacement = std::int64_t{word.field(10, 12)} * size}
      : word.is(any_by_register)
          ? MemoryOperand{word.field(5), unless_zero(word, 16), word.field(12, 1) != 0 ? size : 1}
          : move_base(transfer, word, sign_extend(word.field(12, 9), 9), word.field(10, 2));
  add_access(transfer, word, address, size, word.field(22, is_vector ? 1 : 2) != 0, 0);
  return transfer;
}

Transfer pair_transfer(Arm64Word word) {
  Transfer transfer;
  const unsigned size = 4U << (word.field(26, 1) != 0 ? word.field(30, 2) : word.field(31, 1));
  MemoryOperand address = move_base(transfer, word, sign_extend(word.field(15, 7), 7) * size, word.field(23, 2));
  add_access(transfer, word, address, size, word.field(22, 1) != 0, 0);
  address.displacement += size;
  add_access(transfer, word, address, size, word.field(22, 1) != 0, 10);
  return transfer;
}

Transfer atomic_transfer(Arm64Word word) {
  Transfer transfer;
  const unsigned size = 1U << word.field(30, 2);
  const bool is_ordered = word.is(ordered_access);
  if (is_ordered ? word.field(21, 1) == 0 : word.field(12, 4) == 0xc) {
    add_access(transfer, word, {word.field(5)}, size, !is_ordered || word.field(22, 1) != 0, 0);
    if (is_ordered && word.field(22, 2) == 0) transfer.writes |= word.bit(16);  // The status of stxr.
    return transfer;
  }
  transfer.accesses.push_back({{word.field(5)}, size, true, true});
  const bool is_of_pairs = is_ordered && word.field(23, 1) == 0;
  transfer.writes = word.bit(is_ordered ? 16 : 0) |
                    (is_of_pairs ? (word.bit(16) << 1 & ~(1U << zero_or_stack)) | word.bit(0) | word.bit(10) : 0);
  return transfer;
}

std::optional<MemoryOperand> sum_in(std::uint32_t bits, const Effect& effect, LinkAddress address) {
  const Arm64Word word(bits);
  const bool adds = word.field(30, 1) == 0;
  if (effect.kind == Effect::Kind::move)
    return effect.a.kind == Operand::Kind::constant ? MemoryOperand{.displacement = effect.a.number}
                                                    : MemoryOperand{effect.a.base};
  if (word.is(page_address))
    return MemoryOperand{.displacement =
                             static_cast<std::int64_t>(((address.value >> 12) + address_distance(bits)) << 12)};
  if (word.is(add_immediate)) {
    const std::int64_t number = std::int64_t{word.field(10, 12)} << (12 * word.field(22, 1));
    return MemoryOperand{.base = word.field(5), .displacement = adds ? number : -number};
  }
  if (word.is(add_register) && adds && word.field(21, 1) != 0)
    return MemoryOperand{word.field(5), unless_zero(word, 16), 1U << word.field(10, 3)};
  if (word.is(add_register) && adds && word.field(22, 2) == 0 && word.field(10, 6) < 20)
    return MemoryOperand{unless_zero(word, 5), unless_zero(word, 16), 1U << word.field(10, 6)};
  if (const unsigned shift = effect.bits - word.field(16, 6);
      word.is(move_bitfield) && word.field(29, 2) != 1 && word.field(10, 6) < word.field(16, 6) &&
      word.field(10, 6) + 1 >= std::min(32U, word.field(16, 6)) && shift < 20)
    return MemoryOperand{.index = unless_zero(word, 5), .scale = 1U << shift};
  if (word.is(multiply_add)) return MemoryOperand{unless_zero(word, 10), unless_zero(word, 5), unknown_scale};
  return std::nullopt;
}

}  // namespace

Transfer arm64_transfer(Bytes code, LinkAddress address) {
  const std::uint32_t bits = Cursor(code).u32();
  const Arm64Word word(bits);
  if (word.is(any_with_offset) || word.is(any_unscaled) || word.is(any_by_register)) return single_transfer(word);
  if (word.is(any_pair)) return pair_transfer(word);
  if (word.is(atomic_operation) || word.is(ordered_access)) return atomic_transfer(word);
  const Effect effect = arm64_effect(code);
  Transfer transfer{.writes = effect.writes, .reads_current_task = word.is(read_task_register)};
  if (word.is(logic_immediate) && !effect.sets_flags) transfer.writes = 1U << word.field(0);  // It can align the stack.
  if (const auto sum = effect.writes == 1U << word.field(0) ? sum_in(bits, effect, address) : std::nullopt)
    transfer.assignment = {word.field(0), *sum, effect.bits < 64};
  return transfer;
}

}  // namespace probeline
