#pragma once

#include <cstdint>

#include "base/bits.h"

namespace probeline {

/// A class of instructions in the architecture manual's encoding tables.
struct Arm64Encoding {
  std::uint32_t mask;
  std::uint32_t value;

  bool has(std::uint32_t word) const { return (word & mask) == value; }
};

inline constexpr Arm64Encoding branch_conditional{0xff000000, 0x54000000};  // b.cond
inline constexpr Arm64Encoding compare_and_branch{0x7e000000, 0x34000000};  // cbz, cbnz
inline constexpr Arm64Encoding test_and_branch{0x7e000000, 0x36000000};     // tbz, tbnz
inline constexpr Arm64Encoding load_or_store{0x0a000000, 0x08000000};
inline constexpr Arm64Encoding copy_or_set_memory{0x3b200c00, 0x19000400};
inline constexpr Arm64Encoding exclusive_access{0x3f800000, 0x08000000};
inline constexpr Arm64Encoding load_literal{0x3b000000, 0x18000000};
inline constexpr Arm64Encoding page_address{0x9f000000, 0x90000000};  // adrp
inline constexpr Arm64Encoding near_address{0x9f000000, 0x10000000};  // adr
inline constexpr Arm64Encoding add_immediate{0x1f800000, 0x11000000};
inline constexpr Arm64Encoding add_register{0x1f000000, 0x0b000000};

/// What `adr` adds to its own address, and `adrp` to its page's number.
inline std::uint64_t address_distance(std::uint32_t word) {
  return static_cast<std::uint64_t>(sign_extend((word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3), 21));
}

class Arm64Word {
 public:
  explicit Arm64Word(std::uint32_t word) : word_(word) {}
  unsigned field(unsigned shift, unsigned bits = 5) const { return word_ >> shift & ((1U << bits) - 1); }
  bool is(const Arm64Encoding& encoding) const { return encoding.has(word_); }

 private:
  std::uint32_t word_;
};

}  // namespace probeline
