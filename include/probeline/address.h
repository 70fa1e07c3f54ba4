#pragma once

#include <compare>
#include <cstdint>

namespace probeline {

/// An address of one kind. The kinds do not mix: each conversion is a named function of whoever knows the mapping.
template <class Kind>
struct Address {
  std::uint64_t value = 0;

  friend constexpr bool operator==(Address, Address) = default;
  friend constexpr std::strong_ordering operator<=>(Address a, Address b) { return a.value <=> b.value; }
  friend constexpr Address operator+(Address address, std::uint64_t bytes) { return {address.value + bytes}; }
  friend constexpr Address operator-(Address address, std::uint64_t bytes) { return {address.value - bytes}; }
  friend constexpr std::uint64_t operator-(Address a, Address b) { return a.value - b.value; }
};

/// An address as the image's symbols and debug information give it. A module is not linked yet, so its `.text` is
/// taken to start at 0, with the other sections after it.
using LinkAddress = Address<struct LinkKind>;

/// An address in a running kernel or process, after KASLR or the loader moved the image.
using RuntimeAddress = Address<struct RuntimeKind>;

/// A position in a program's file, which is how the kernel wants a uprobe.
using FileOffset = Address<struct FileKind>;

}  // namespace probeline
