// What an instruction does, as a few operations that both processors share. Everything that follows a value reads
// these, and nothing above arch/ knows a mnemonic.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/flat_array.h"
#include "probeline/address.h"

namespace probeline {

/// Where a value is kept: a general register by its DWARF number, the flags, or a temporary of one instruction.
using Location = std::uint8_t;
inline constexpr Location flags_location = 32;
inline constexpr Location first_temporary = 33;
inline constexpr Location location_count = 40;
inline constexpr Location no_location = 0xff;

/// A bit for each location.
using LocationSet = std::uint64_t;
constexpr LocationSet set_of(unsigned location) { return location < location_count ? LocationSet{1} << location : 0; }

/// The flags are a number with these bits on both processors. `below_flag` is set if a subtraction borrows.
inline constexpr unsigned zero_flag = 1, negative_flag = 2, below_flag = 4, overflow_flag = 8;

/// Each is followed by its opposite.
enum class FlagCondition : std::uint8_t {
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
  overflow,
  not_overflow,
  other,
  not_other
};

/// A location's value, or without one the number.
struct Input {
  Location location = no_location;
  std::int64_t number = 0;

  bool is_constant() const { return location == no_location; }
  bool is_register() const { return location < flags_location; }
  friend bool operator==(const Input&, const Input&) = default;
};

/// Each takes the low `bits` of its inputs, and gives a result of `bits` that is zero-extended to 64.
enum class Opcode : std::uint8_t {
  copy,
  sign_extend,  ///< From `bits` to all 64.
  add,
  subtract,
  multiply,
  divide,  ///< Unsigned. Only x86-64 traps if `b` is zero.
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  shift_right_signed,
  insert,       ///< All 64 bits of `a`, with its low `bits` replaced by those of `b`, as a write to `al` does.
  compare,      ///< The flags of `a - b`. Those of a logical operation are a comparison of its result with 0.
  compare_sum,  ///< The flags of `a + b`. On x86-64 only: arm64's carry has the other sense, and its lifter mends that.
  condition,    ///< 1 if `condition` holds for the flags `a`, else 0.
  select,       ///< `c != 0 ? a : b`, by all 64 bits of `c`.
  load,         ///< From the address `a + displacement`, by all 64 bits of `a`.
  store,        ///< Of `b`, to that address. It has no result.
  branch,       ///< It is taken if `a` is not 0. It has no result, and comes last.
  jump,         ///< An indirect jump or call, to `a`. It has no result, and comes last.
  current_task,
  unknown,  ///< Something else, which depends on those of `a`, `b` and `c` that are locations.
};

struct MicroOperation {
  Opcode opcode = Opcode::unknown;
  std::uint8_t bits = 64;
  Location to = no_location;
  FlagCondition condition = FlagCondition::other;
  bool is_per_cpu = false;  ///< The address of a load or store counts from a segment's base.
  Input a, b, c;
  std::int64_t displacement = 0;

  bool is_access() const { return opcode == Opcode::load || opcode == Opcode::store; }
  /// Whether that input may end up in the result, or in memory, as it is.
  bool passes_on_a() const {
    return opcode == Opcode::copy || opcode == Opcode::sign_extend || opcode == Opcode::select;
  }
  bool passes_on_b() const { return opcode == Opcode::insert || opcode == Opcode::store || opcode == Opcode::select; }
};

/// In the order that they take effect. A call has none for what its callee does, nor for its return address. A `load`
/// or `store` may have more than 64 `bits`, up to 128; then its value is not followed. If its `c` is not the constant
/// 0, it is the first of that many in a row, as in `rep stos`. Flags that no compiler reads may differ from the
/// processor's: all but `below_flag` after `bt`, and `below_flag` after a logical operation on arm64.
using MicroOperations = std::vector<MicroOperation>;

bool writes_to(const MicroOperations& operations, unsigned location);
/// The register that the address of a load or store counts from.
std::optional<unsigned> base_register_of(const MicroOperations& operations, std::size_t access);
/// The register that has the target of an indirect jump or call.
std::optional<unsigned> target_register_of(const MicroOperations& operations);

MicroOperations lift_x86_64(Bytes code, LinkAddress address);
MicroOperations lift_arm64(Bytes code, LinkAddress address);

}  // namespace probeline
