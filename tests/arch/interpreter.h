// Runs lifted operations on numbers, by the words of arch/operations.h alone.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "arch/operations.h"
#include "base/bits.h"

namespace probeline {

struct Interpreter {
  std::array<std::uint64_t, location_count> values{};
  std::array<std::uint64_t, location_count> unknown_bits{};
  std::array<std::uint8_t, 64> memory{};
  std::uint64_t memory_address = 0;
  bool is_memory_unknown = false;
  std::optional<std::uint64_t> outcome;  ///< The input of a branch or jump.

  std::uint64_t read(Input input) const {
    return input.is_constant() ? static_cast<std::uint64_t>(input.number) : values.at(input.location);
  }

  static bool holds(FlagCondition condition, std::uint64_t flags) {
    const bool zero = (flags & zero_flag) != 0, negative = (flags & negative_flag) != 0;
    const bool below = (flags & below_flag) != 0, overflow = (flags & overflow_flag) != 0;
    const std::array truths{
        zero, negative != overflow, negative == overflow && !zero, below, !below && !zero, negative, overflow};
    return truths.at(static_cast<std::size_t>(condition) / 2) == (static_cast<int>(condition) % 2 == 0);
  }

  static std::uint64_t flags_of(std::uint64_t a, std::uint64_t b, unsigned bits, bool is_sum) {
    const std::uint64_t result = (is_sum ? a + b : a - b) & low_mask(bits);
    const auto is_negative = [&](std::uint64_t number) { return sign_extend(number, bits) < 0; };
    const bool overflows = (is_negative(a) == is_negative(b)) == is_sum && is_negative(result) != is_negative(a);
    return (result == 0 ? zero_flag : 0U) | (is_negative(result) ? negative_flag : 0U) |
           ((is_sum ? result < a : a < b) ? below_flag : 0U) | (overflows ? overflow_flag : 0U);
  }

  std::uint64_t access(const MicroOperation& operation, std::uint64_t stored) {
    const std::uint64_t offset =
        read(operation.a) + static_cast<std::uint64_t>(operation.displacement) - memory_address;
    std::uint64_t loaded = 0;
    for (unsigned byte = 0; byte < std::min(operation.bits / 8U, 8U); ++byte) {
      loaded |= std::uint64_t{memory.at(offset + byte)} << 8 * byte;
      if (operation.opcode == Opcode::store) memory.at(offset + byte) = static_cast<std::uint8_t>(stored >> 8 * byte);
    }
    return loaded;
  }

  std::uint64_t compute(const MicroOperation& operation) {
    using enum Opcode;
    const unsigned bits = operation.bits;
    const std::uint64_t mask = low_mask(bits), a = read(operation.a) & mask, b = read(operation.b) & mask;
    switch (operation.opcode) {
      // clang-format off
      case copy: return a;
      case sign_extend: return static_cast<std::uint64_t>(probeline::sign_extend(a, bits));
      case add: return (a + b) & mask;
      case subtract: return (a - b) & mask;
      case multiply: return a * b & mask;
      case divide: return b == 0 ? 0 : a / b;
      case bit_and: return a & b;
      case bit_or: return a | b;
      case bit_xor: return a ^ b;
      case shift_left: return a << b & mask;
      case shift_right: return a >> b;
      case shift_right_signed: return static_cast<std::uint64_t>(probeline::sign_extend(a, bits) >> b) & mask;
      case insert: return (read(operation.a) & ~mask) | b;
      case compare: case compare_sum: return flags_of(a, b, bits, operation.opcode == compare_sum);
      case condition: return holds(operation.condition, a) ? 1 : 0;
      case select: return read(operation.c) != 0 ? a : b;
      case load: case store: return access(operation, b);
      case branch: case jump: return *(outcome = a);
      default: return 0;
        // clang-format on
    }
  }

  std::uint64_t unknown_in(const MicroOperation& operation) const {
    const auto of = [&](Input input) { return input.is_constant() ? 0 : unknown_bits.at(input.location); };
    const std::uint64_t either = of(operation.a) | of(operation.b);
    if (operation.opcode == Opcode::select && of(operation.c) == 0)
      return of(read(operation.c) != 0 ? operation.a : operation.b);
    if (operation.opcode == Opcode::bit_and && operation.b.is_constant()) return either & read(operation.b);
    if (operation.opcode == Opcode::bit_or) return either;
    return operation.opcode == Opcode::unknown || (either | of(operation.c)) != 0 ? UINT64_MAX : 0;
  }

  void run(const MicroOperations& operations) {
    for (const MicroOperation& operation : operations) {
      const std::uint64_t unknown = unknown_in(operation);
      const std::uint64_t result = compute(operation);
      is_memory_unknown |= operation.opcode == Opcode::store && unknown != 0;
      if (operation.to == no_location) continue;
      values.at(operation.to) = result;
      unknown_bits.at(operation.to) = unknown;
    }
  }
};

}  // namespace probeline
