// Which copy of a function a line-table row belongs to. Ranges do not tell: a statement that left no instruction has
// its row at the next one, which is often outside its instance.
#pragma once

#include <functional>

#include "model/unit.h"

namespace probeline {

/// Counts the bytes from an address to the nearest range or the entry of a scope.
std::uint64_t distance_to(const Unit& unit, std::uint32_t scope, LinkAddress address);

/// The scope in `real` whose function owns a row and, if `function` is not `none`, is that one. Else `none`.
std::uint32_t scope_of_row(const Unit& unit, std::uint32_t real, const Row& row, std::uint32_t function = none);

/// One place where a line starts: a statement row, or the entry of an instance that the line calls.
struct LineStart {
  LinkAddress address;
  SourceLine source;
  std::uint32_t scope = none;
  std::uint32_t view = 0;
};

using LineTest = std::function<bool(SourceLine)>;

/// The starts of the lines that pass, in `range`. If `function` is not `none`, only its own lines, in its own copies.
std::vector<LineStart> line_starts(const Unit& unit, Range range, std::uint32_t function, const LineTest& passes);

}  // namespace probeline
