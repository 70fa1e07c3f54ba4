// As much of what an instruction does as it takes to follow a return value: moves, comparisons and selections.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/flat_array.h"
#include "probeline/address.h"

namespace probeline {

struct Operand {
  enum class Kind { other, in_register, constant, memory };
  Kind kind = Kind::other;
  unsigned base = 0;        ///< A DWARF register: the operand itself, or what its address counts from.
  std::int64_t number = 0;  ///< The constant or the displacement.

  friend bool operator==(const Operand&, const Operand&) = default;
};

/// Each is followed by its opposite.
enum class FlagTest {
  equal,
  not_equal,
  less,
  not_less,
  greater,
  not_greater,
  below,
  not_below,
  above,
  not_above,
  negative,
  not_negative,
  other,
  not_other
};

/// `base + index * scale + displacement`, with DWARF registers.
struct MemoryOperand {
  std::optional<unsigned> base, index;
  unsigned scale = 1;
  std::int64_t displacement = 0;
};

struct Effect {
  enum class Kind {
    other,    ///< Computes `to`, and all of `writes`, from `reads`.
    move,     ///< `to = a`
    select,   ///< `to = condition ? a : b`
    compare,  ///< By `a - b`. arm64's `cbz` is this and a branch in one.
    test,     ///< By `a & b`.
  };
  Kind kind = Kind::other;
  Operand to, a, b;
  unsigned bits = 64;  ///< Of `a` and `b`.
  bool extends_sign = false;
  FlagTest condition = FlagTest::other;  ///< Of a branch or selection.
  bool sets_flags = false;
  bool reads_flags = false;
  std::uint32_t reads = 0;  ///< A bit for each DWARF register.
  std::uint32_t writes = 0;
  /// One of these says where an indirect jump or call goes.
  std::optional<unsigned> target_register;
  std::optional<MemoryOperand> target_slot;
};

Effect x86_64_effect(Bytes code);
Effect arm64_effect(Bytes code);

}  // namespace probeline
