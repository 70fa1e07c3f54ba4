// What the line table alone tells of a branch. Compilers join consecutive tests that have the same body, and file all
// their branches under one of the lines.
#pragma once

#include "resolve/site.h"
#include "statements/mapped_function.h"

namespace probeline {

/// The branch's own line, and the tests that may start just before it and have no branch of their own.
std::vector<std::uint32_t> rival_rows(const MappedFunction& function, const ResolvedSite& site,
                                      std::uint32_t instruction);

/// Clang gives joined tests the first one's line, and the others no row at all.
bool may_have_lost_its_row(const MappedFunction& function, const ResolvedSite& site, std::uint32_t instruction);

/// Whether the line makes the same comparison elsewhere too. Compilers copy a test for each outcome of another, which
/// then needs no branch, so the line table may show nothing of the one that decided.
bool is_copied_test(const MappedFunction& function, const ResolvedSite& site, std::uint32_t instruction);

}  // namespace probeline
