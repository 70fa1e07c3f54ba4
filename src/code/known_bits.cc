#include "code/known_bits.h"

#include <array>
#include <bit>

namespace probeline {
namespace {

constexpr std::uint64_t all_flags = zero_flag | negative_flag | below_flag | overflow_flag;

KnownBits low_part(KnownBits number, unsigned bits) {
  return KnownBits::of(number.value, number.mask & low_mask(bits));
}

KnownBits zero_extended(KnownBits number, unsigned bits) {
  return {number.value & low_mask(bits), number.mask | ~low_mask(bits)};
}

KnownBits inverted(KnownBits number) { return KnownBits::of(~number.value, number.mask); }

KnownBits sign_of(KnownBits number, unsigned bits) {
  return KnownBits::of(number.value >> (bits - 1), number.mask >> (bits - 1) & 1);
}

bool holds(FlagCondition condition, std::uint64_t flags) {
  const bool is_zero = (flags & zero_flag) != 0;
  const bool is_negative = (flags & negative_flag) != 0;
  const bool is_below = (flags & below_flag) != 0;
  const bool overflows = (flags & overflow_flag) != 0;
  const bool is_less = is_negative != overflows;
  const std::array truths{is_zero,     is_less,  !is_less && !is_zero, is_below, !is_below && !is_zero,
                          is_negative, overflows};
  const auto number = static_cast<std::size_t>(condition);
  return truths.at(number / 2) == (number % 2 == 0);
}

/// What all the flags have in common that fit what is known, and that give a condition this truth.
std::optional<KnownBits> flags_for(FlagCondition condition, KnownBits known, bool truth) {
  std::optional<KnownBits> common;
  for (std::uint64_t flags = 0; flags <= all_flags; ++flags) {
    const KnownBits these = KnownBits::of(flags, all_flags);
    const bool is_possible = condition >= FlagCondition::other || holds(condition, flags) == truth;
    if (is_possible && !known.contradicts(these)) common = common.value_or(these).shared_with(these);
  }
  return common;
}

KnownBits flags_of(KnownBits a, KnownBits b, unsigned bits, bool is_sum) {
  const auto first = a.number(bits);
  const auto second = b.number(bits);
  if (first && second) {
    const std::uint64_t result = (is_sum ? *first + *second : *first - *second) & low_mask(bits);
    const bool is_below = is_sum ? result < *first : *first < *second;
    const std::uint64_t overflow = (*first ^ result) & (is_sum ? *second ^ result : *first ^ *second);
    return KnownBits::of((result == 0 ? zero_flag : 0U) | (result >> (bits - 1)) * negative_flag |
                         (is_below ? below_flag : 0U) | (overflow >> (bits - 1)) * overflow_flag);
  }
  if (is_sum) return {};
  KnownBits flags = KnownBits::of(0, low_part(a, bits).contradicts(b) ? zero_flag : 0U);
  if (second != 0) return flags;
  const KnownBits sign = sign_of(a, bits);
  return flags.with({sign.value * negative_flag, sign.mask * negative_flag | below_flag | overflow_flag});
}

KnownBits shifted(Opcode opcode, KnownBits number, unsigned bits, std::uint64_t count) {
  if (count >= bits) return {};
  if (opcode == Opcode::shift_left) return {number.value << count, number.mask << count | low_mask(count)};
  const KnownBits wide =
      opcode == Opcode::shift_right ? zero_extended(number, bits) : result_of(Opcode::sign_extend, bits, number);
  const auto shift = [&](std::uint64_t word) { return static_cast<std::uint64_t>(sign_extend(word, 64) >> count); };
  if (opcode == Opcode::shift_right_signed) return {shift(wide.value), shift(wide.mask)};
  return {wide.value >> count, ~(~wide.mask >> count)};
}

/// The upper bits are left to chance.
KnownBits calculate(const MicroOperation& operation, KnownBits a, KnownBits b, KnownBits c) {
  const unsigned bits = operation.bits;
  const std::uint64_t known_from_below = low_mask(static_cast<unsigned>(std::countr_one(a.mask & b.mask)));
  switch (operation.opcode) {
    case Opcode::copy:
      return a;
    case Opcode::add:
      return KnownBits::of(a.value + b.value, known_from_below);
    case Opcode::subtract:
      return KnownBits::of(a.value - b.value, known_from_below);
    case Opcode::multiply:
      return KnownBits::of(a.value * b.value, known_from_below);
    case Opcode::divide:
      return a.number(bits) && b.number(bits).value_or(0) != 0 ? KnownBits::of(*a.number(bits) / *b.number(bits))
                                                               : KnownBits();
    case Opcode::bit_and:
      return {a.value & b.value, (a.mask & b.mask) | inverted(a).value | inverted(b).value};
    case Opcode::bit_or:
      return {a.value | b.value, (a.mask & b.mask) | a.value | b.value};
    case Opcode::bit_xor:
      return KnownBits::of(a.value ^ b.value, a.mask & b.mask);
    case Opcode::shift_left:
    case Opcode::shift_right:
    case Opcode::shift_right_signed:
      return shifted(operation.opcode, a, bits, b.number(8).value_or(bits));
    case Opcode::select:
      return !c.truth() ? a.shared_with(b) : *c.truth() ? a : b;
    default:
      return {};
  }
}

/// A number that is known but for one bit, and that differs from another in no known one, differs in that bit.
KnownBits unequal_to(KnownBits number, KnownBits other, unsigned bits) {
  const std::uint64_t open = ~number.mask & low_mask(bits);
  const bool is_settled = std::has_single_bit(open) && other.number(bits) && !low_part(number, bits).contradicts(other);
  return is_settled ? KnownBits::of(~other.value, open) : KnownBits();
}

/// What a result says of the input `a`, given the other.
KnownBits first_input_of(const MicroOperation& operation, KnownBits a, KnownBits b, KnownBits result) {
  const unsigned bits = operation.bits;
  const std::uint64_t count = b.number(8).value_or(bits);
  switch (operation.opcode) {
    case Opcode::copy:
    case Opcode::sign_extend:
      return result;
    case Opcode::add:
      return result_of(Opcode::subtract, bits, result, b);
    case Opcode::subtract:
      return result_of(Opcode::add, bits, result, b);
    case Opcode::bit_and:
      return KnownBits::of(result.value, result.value | (result.mask & b.value));
    case Opcode::bit_or:
      return KnownBits::of(result.value, inverted(result).value | (result.mask & inverted(b).value));
    case Opcode::bit_xor:
      return result_of(Opcode::bit_xor, bits, result, b);
    case Opcode::shift_left:
      return count < bits ? low_part({result.value >> count, result.mask >> count}, bits - static_cast<unsigned>(count))
                          : KnownBits();
    case Opcode::shift_right:
    case Opcode::shift_right_signed:
      return count < bits ? KnownBits{result.value << count, result.mask << count} : KnownBits();
    case Opcode::compare: {
      if ((result.value & zero_flag) != 0) return b;
      const bool tells_sign = b.number(bits) == 0 && (result.mask & negative_flag) != 0;
      const KnownBits sign = KnownBits::of((result.value & negative_flag) != 0 ? UINT64_MAX : 0,
                                           tells_sign ? std::uint64_t{1} << (bits - 1) : 0);
      return (result.mask & zero_flag) != 0 ? sign.with(unequal_to(a, b, bits)) : sign;
    }
    default:
      return {};
  }
}

}  // namespace

KnownBits result_of(const MicroOperation& operation, const KnownInputs& inputs) {
  const auto& [a, b, c] = inputs;
  const unsigned bits = operation.bits;
  if (bits == 0 || bits > 64) return {};
  switch (operation.opcode) {
    case Opcode::sign_extend:
      return {static_cast<std::uint64_t>(sign_extend(a.value, bits)),
              static_cast<std::uint64_t>(sign_extend(a.mask, bits))};
    case Opcode::insert:
      return low_part(b, bits).with(KnownBits::of(a.value, a.mask & ~low_mask(bits)));
    case Opcode::compare:
    case Opcode::compare_sum:
      return flags_of(a, b, bits, operation.opcode == Opcode::compare_sum);
    case Opcode::condition: {
      const bool may_hold = flags_for(operation.condition, a, true).has_value();
      const bool may_fail = flags_for(operation.condition, a, false).has_value();
      return may_hold == may_fail ? zero_extended({}, 1) : KnownBits::of(may_hold ? 1 : 0);
    }
    case Opcode::unknown:
      return {};
    default:
      return zero_extended(calculate(operation, a, b, c), bits);
  }
}

KnownInputs inputs_of(const MicroOperation& operation, KnownInputs inputs, KnownBits result) {
  auto& [a, b, c] = inputs;
  const unsigned bits = operation.bits;
  const Opcode opcode = operation.opcode;
  if (bits == 0 || bits > 64) return inputs;
  if (opcode == Opcode::condition) {
    if (result.truth()) a = a.with(flags_for(operation.condition, a, *result.truth()).value_or(a));
  } else if (opcode == Opcode::insert) {
    a = a.with(KnownBits::of(result.value, result.mask & ~low_mask(bits)));
    b = b.with(low_part(result, bits));
  } else if (opcode == Opcode::select) {
    const KnownBits picked = low_part(result, bits);
    if (picked.contradicts(a)) c = c.with(KnownBits::of(0));
    if (picked.contradicts(b)) c = c.with(unequal_to(c, KnownBits::of(0), 64));
    if (c.truth() == true) a = a.with(picked);
    if (c.truth() == false) b = b.with(picked);
  } else {
    a = a.with(low_part(first_input_of(operation, a, b, result), bits));
    const bool commutes =
        opcode == Opcode::add || opcode == Opcode::bit_and || opcode == Opcode::bit_or || opcode == Opcode::bit_xor;
    if (commutes) b = b.with(low_part(first_input_of(operation, b, a, result), bits));
    if (opcode == Opcode::compare && (result.value & zero_flag) != 0) b = b.with(low_part(a, bits));
  }
  return inputs;
}

KnownBits compare(KnownBits a, FlagCondition condition, KnownBits b, unsigned bits) {
  return result_of({.opcode = Opcode::condition, .condition = condition}, {result_of(Opcode::compare, bits, a, b)});
}

}  // namespace probeline
