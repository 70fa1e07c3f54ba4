#pragma once

#include <vector>

#include "resolve/position.h"

namespace probeline {

/// One instruction that a spec means, with the copy of the function that made it so. That copy's ranges need not hold
/// the address: a fifth of a kernel's instances have their entry outside them.
struct ResolvedSite {
  Position position;
  std::uint32_t scope = none;
  SourceLine source;
  std::uint32_t view = Row::last_view;  ///< The row at the address that is meant; by default the instruction itself.
  bool is_entry = false;                ///< Of `scope`, inlined or not.

  LinkAddress address() const { return position.address; }
  std::string function_name() const { return position.function_name(scope); }
};

using Sites = std::vector<ResolvedSite>;

}  // namespace probeline
