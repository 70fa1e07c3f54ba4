#pragma once

#include <cstdint>

namespace probeline {

constexpr std::uint64_t low_mask(std::uint64_t bits) {
  return bits >= 64 ? UINT64_MAX : (std::uint64_t{1} << bits) - 1;
}

/// The low `bits` of a value, taken as signed.
constexpr std::int64_t sign_extend(std::uint64_t value, unsigned bits) {
  return static_cast<std::int64_t>(value << (64 - bits)) >> (64 - bits);
}

}  // namespace probeline
