// A number of which only some bits are known. Compilers test one byte of a member, or mask it before any probe can see
// it, and that is still enough to settle the source's test of the same bits.
#pragma once

#include <compare>
#include <optional>

#include "arch/operations.h"
#include "base/bits.h"

namespace probeline {

struct KnownBits {
  std::uint64_t value = 0;  ///< It is 0 outside the mask.
  std::uint64_t mask = 0;

  static KnownBits of(std::uint64_t number, std::uint64_t mask = UINT64_MAX) { return {number & mask, mask}; }

  /// Its low bits, if they are all known.
  std::optional<std::uint64_t> number(unsigned bits = 64) const {
    return (~mask & low_mask(bits)) == 0 ? std::optional(value & low_mask(bits)) : std::nullopt;
  }
  /// Whether it is not 0.
  std::optional<bool> truth() const { return value != 0 || number() ? std::optional(value != 0) : std::nullopt; }
  bool contradicts(KnownBits other) const { return ((value ^ other.value) & mask & other.mask) != 0; }
  /// All that is known of one number from two sides. Where they disagree, this one stands.
  KnownBits with(KnownBits other) const { return {value | (other.value & ~mask), mask | other.mask}; }
  /// What holds for a number that is one of the two.
  KnownBits shared_with(KnownBits other) const { return of(value, mask & other.mask & ~(value ^ other.value)); }

  friend auto operator<=>(const KnownBits&, const KnownBits&) = default;  // NOLINT(modernize-use-nullptr)
};

struct KnownInputs {
  KnownBits a, b, c;
};

/// What follows for an operation's result from its inputs.
KnownBits result_of(const MicroOperation& operation, const KnownInputs& inputs);
inline KnownBits result_of(Opcode opcode, unsigned bits, KnownBits a, KnownBits b = {}) {
  return result_of({opcode, static_cast<std::uint8_t>(bits)}, {a, b});
}
/// What follows for its inputs from its result, besides what was known of them.
KnownInputs inputs_of(const MicroOperation& operation, KnownInputs inputs, KnownBits result);

/// 1 if a condition holds for `a - b`, else 0.
KnownBits compare(KnownBits a, FlagCondition condition, KnownBits b, unsigned bits = 64);

}  // namespace probeline
