#pragma once

#include <bit>
#include <string>
#include <vector>

#include "base/flat_array.h"
#include "base/result.h"

namespace probeline {

struct Note {
  std::string_view owner;
  std::uint32_t type = 0;
  Bytes description;
};

/// The notes of one section or segment, whose alignment is given. A note that is cut short is an error.
Result<std::vector<Note>> parse_notes(Bytes bytes, std::uint64_t alignment, std::endian order = std::endian::little);

/// In hex; empty if the notes have none.
Result<std::string> build_id_in_notes(Bytes bytes, std::uint64_t alignment, std::endian order = std::endian::little);

std::string to_hex(Bytes bytes);

}  // namespace probeline
