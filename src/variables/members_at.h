// From an offset in a type to the members and elements that lie there.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/type.h"

namespace probeline {

/// A part of an offset that is not constant: `index * scale`.
struct VariableIndex {
  std::string text;     ///< Empty if the index has no name.
  std::uint64_t scale;  ///< 0 if unknown.
};

struct Designator {
  std::string text;  ///< `.a.b[2]`, or empty for the whole.
  Type type;
  Type record;  ///< The innermost that it is a member of, with its offset there.
  std::uint64_t offset_in_record = 0;
  bool is_exact = false;  ///< It is all of the bytes and no more.
};

/// `[i + 1]`
std::string subscript(const std::optional<VariableIndex>& index, std::uint64_t element_size, std::int64_t number);

/// What `size` bytes at an offset are; several for unions and bitfields. With a size of 0, the outermost thing that
/// starts there. An index has to go into an array on the way.
std::vector<Designator> members_at(const Type& type, std::uint64_t offset, std::uint64_t size,
                                   const std::optional<VariableIndex>& index = {});

}  // namespace probeline
