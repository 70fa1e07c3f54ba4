#pragma once

#include <bit>
#include <cstring>
#include <string_view>

#include "base/flat_array.h"

namespace probeline {

static_assert(std::endian::native == std::endian::little, "images are read in the host's byte order");

/// Reads little-endian data within bounds. A read past the end gives zero and leaves the cursor failed and at the end,
/// so a parser checks once per record, and every loop on `!at_end()` stops.
class Cursor {
 public:
  explicit Cursor(Bytes bytes, std::uint64_t offset = 0)
      : begin_(bytes.data()), at_(begin_), end_(begin_ + bytes.size()) {
    skip(offset);
  }

  bool failed() const { return failed_; }
  bool at_end() const { return at_ == end_; }
  std::uint64_t offset() const { return static_cast<std::uint64_t>(at_ - begin_); }
  std::uint64_t remaining() const { return static_cast<std::uint64_t>(end_ - at_); }

  void fail() {
    failed_ = true;
    at_ = end_;
  }

  void skip(std::uint64_t size) {
    if (size > remaining()) [[unlikely]] {
      return fail();
    }
    at_ += size;
  }

  void seek(std::uint64_t offset) {
    if (failed_) return;
    at_ = begin_;
    skip(offset);
  }

  /// Ends the data `size` bytes from here.
  void limit(std::uint64_t size) {
    if (size > remaining()) return fail();
    end_ = at_ + size;
  }

  template <class T>
  T read() {
    T value{};
    if (sizeof value > remaining()) [[unlikely]] {
      fail();
      return value;
    }
    std::memcpy(&value, at_, sizeof value);
    at_ += sizeof value;
    return value;
  }
  std::uint8_t u8() { return read<std::uint8_t>(); }
  std::uint16_t u16() { return read<std::uint16_t>(); }
  std::uint32_t u32() { return read<std::uint32_t>(); }
  std::uint64_t u64() { return read<std::uint64_t>(); }

  /// An unsigned number of up to eight bytes.
  std::uint64_t number(std::uint64_t size) {
    if (size == 4) return u32();
    if (size == 8) return u64();
    std::uint64_t value = 0;
    for (std::uint64_t byte = 0; byte < size && byte < 8; ++byte) value |= std::uint64_t{u8()} << (8 * byte);
    return value;
  }

  std::uint64_t uleb() {
    const std::uint8_t first = u8();
    return first < 0x80 ? first : finish_leb(first, false);
  }
  std::int64_t sleb() { return static_cast<std::int64_t>(finish_leb(u8(), true)); }

  Bytes bytes(std::uint64_t size) {
    const std::uint8_t* start = at_;
    skip(size);
    return failed_ ? Bytes{} : Bytes{start, size};
  }

  /// A NUL-terminated string.
  std::string_view text() {
    const auto* nul = at_end() ? nullptr : static_cast<const std::uint8_t*>(std::memchr(at_, 0, remaining()));
    if (nul == nullptr) {
      fail();
      return {};
    }
    const std::string_view found = as_text({at_, nul});
    at_ = nul + 1;
    return found;
  }

 private:
  std::uint64_t finish_leb(std::uint8_t byte, bool is_signed) {
    std::uint64_t value = byte & 0x7fU;
    unsigned shift = 7;
    for (; byte >= 0x80; shift += 7) {
      byte = u8();
      if (shift < 64) value |= std::uint64_t{byte & 0x7fU} << shift;
    }
    if (is_signed && shift < 64 && (byte & 0x40U) != 0) value |= ~std::uint64_t{0} << shift;
    return value;
  }

  const std::uint8_t* begin_;
  const std::uint8_t* at_;
  const std::uint8_t* end_;
  bool failed_ = false;
};

}  // namespace probeline
