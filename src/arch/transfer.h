// What an instruction does to registers and memory, as far as that is sums, loads and stores: enough to follow a
// pointer.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "arch/effect.h"
#include "base/flat_array.h"
#include "probeline/address.h"

namespace probeline {

/// As a `scale`: the index is multiplied by another register.
inline constexpr unsigned unknown_scale = 0;

struct MemoryAccess {
  MemoryOperand address;
  unsigned size = 0;  ///< In bytes.
  bool reads = false;
  bool writes = false;
  bool is_per_cpu = false;          ///< The address counts from a segment's base.
  std::optional<unsigned> operand;  ///< The register that gets just what is read, or that is stored as it is.
};

struct SumAssignment {
  unsigned to = 0;
  MemoryOperand sum;
  bool is_narrow = false;  ///< It is worked out in 32 bits.
};

/// All its parts take the registers as they were before the instruction. What a call does is not in it.
struct Transfer {
  std::vector<MemoryAccess> accesses;
  std::optional<SumAssignment> assignment;
  std::uint32_t writes = 0;  ///< A bit for each DWARF register that changes, in these ways or others.
  bool reads_current_task = false;
  bool divides = false;                      ///< And traps if the divisor is zero.
  std::optional<unsigned> divisor_register;  ///< Else the divisor is what it reads.
};

Transfer x86_64_transfer(Bytes code, LinkAddress address);
Transfer arm64_transfer(Bytes code, LinkAddress address);

}  // namespace probeline
