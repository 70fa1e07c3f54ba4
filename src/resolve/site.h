#pragma once

#include <vector>

#include "model/expression.h"
#include "resolve/position.h"

namespace probeline {

/// Which of the times that an instruction runs are meant, where a statement has no instruction of its own.
struct Passage {
  Expression guard;                 ///< Those when this is not zero; or else
  std::optional<LinkAddress> call;  ///< those when the call there has just returned.
};

/// One instruction that a spec means, with the copy of the function that made it so. That copy's ranges need not hold
/// the address: a fifth of a kernel's instances have their entry outside them.
struct ResolvedSite {
  Position position;
  std::uint32_t scope = none;
  SourceLine source;
  std::uint32_t view = Row::last_view;  ///< The row at the address that is meant; by default the instruction itself.
  bool is_entry = false;                ///< It is the entry of `scope`, inlined or not.
  std::optional<Passage> passage = {};
  /// Variables that statements around the site assign, in an order that the compiler was free to change.
  std::vector<std::string> unsettled = {};
  bool precedes_entry = false;  ///< It runs as often as the entry of its inlined copy, but earlier.

  LinkAddress address() const { return position.address; }
  std::string function_name() const { return position.function_name(scope); }
};

using Sites = std::vector<ResolvedSite>;

}  // namespace probeline
