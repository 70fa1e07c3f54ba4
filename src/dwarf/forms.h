// An attribute's form says how its value is encoded.
#pragma once

#include <cstdint>

#include "base/cursor.h"

namespace probeline {

struct Encoding {
  std::uint16_t version = 0;
  std::uint8_t offset_size = 4;
  std::uint8_t address_size = 8;
};

/// A value as it is stored. For a string or block in place, `number` is its position in the section.
struct FormValue {
  std::uint16_t form = 0;
  std::uint64_t number = 0;

  explicit operator bool() const { return form != 0; }
};

inline constexpr std::uint8_t variable_size = 0xff;

/// Gives a number of bytes, or `variable_size`.
std::uint8_t form_size(std::uint64_t form, const Encoding& encoding);

/// An unknown form fails the cursor.
FormValue read_form(Cursor& cursor, std::uint16_t form, const Encoding& encoding);

}  // namespace probeline
