// Where an indirect call may go, before any has been seen. A wrong guess costs only probes.
#pragma once

#include <vector>

#include "statements/mapped_function.h"

namespace probeline {

struct PossibleTarget {
  const Symbol* function;
  double share;  ///< The fraction of the possible tables that have this target.
};

/// For `sock->ops->bind(...)`, what the image's own `struct proto_ops` have as `bind`, the commonest first.
std::vector<PossibleTarget> possible_targets(MappedFunction& caller, std::uint32_t instruction);

}  // namespace probeline
