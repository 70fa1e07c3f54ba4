// What the line table alone tells of a branch, or of a comparison for a conditional move. Compilers join consecutive
// tests that have the same body, and file all their branches under one of the lines.
#pragma once

#include "resolve/site.h"
#include "statements/mapped_function.h"

namespace probeline {

/// An instruction at its line in the innermost function of the real function's own file: a helper from a header, such
/// as `IS_ERR`, is part of the line that calls it. Its scope is `none` without debug information.
ResolvedSite site_in_own_file(const Position& position);
inline ResolvedSite site_of_instruction(const MappedFunction& function, std::uint32_t instruction) {
  return site_in_own_file(function.position_of(instruction));
}

/// Whether the instruction may stand for a test on another line than its own, or for one that the line table leaves
/// out.
bool may_stand_for_other_test(const MappedFunction& function, std::uint32_t instruction);

}  // namespace probeline
