// How to read one argument at one site: a type, and where its bits are.
#pragma once

#include "model/storage.h"
#include "model/type.h"
#include "variables/extents.h"

namespace probeline {

struct Fetch {
  Type type;
  Storage storage;
  std::uint64_t bit_offset = 0;
  std::uint64_t bitfield_size = 0;
  Extent extent;  ///< It is that of the characters that it leads to.

  std::uint64_t bit_size() const { return bitfield_size != 0 ? bitfield_size : type.size() * 8; }
};

/// Some of the 64 bits of a value.
struct Bits {
  Expression container;
  std::uint64_t shift = 0;
  std::uint64_t count = 0;
};

/// The first `count` bits, at most 64.
Result<Bits> bits_of(const Fetch& fetch, std::uint64_t count);
/// A scalar, extended to 64 bits.
Result<Expression> value_of(const Fetch& fetch);
/// Its place in memory, as a piece of that kind.
Result<Piece> memory_of(const Fetch& fetch);
/// Finds the characters of an array or pointer.
Result<Piece> text_of(const Fetch& fetch, bool reads_user_memory);

Fetch member_of(const Fetch& record, const Member& member);
Fetch element_of(const Fetch& array, std::uint64_t index);

Fetch pointed_to(const Fetch& pointer, std::int64_t index, bool reads_user_memory);
Fetch virtual_base_of(const Fetch& record, const Member& base);
/// A value that is nowhere in memory, or the reason that it is missing.
Fetch computed(const Type& type, const Result<Expression>& value);

}  // namespace probeline
