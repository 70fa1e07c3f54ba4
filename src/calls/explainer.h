// From the record of one call to its story.
#pragma once

#include <map>

#include "calls/value_flow.h"
#include "probeline/calls.h"
#include "statements/branch_lines.h"
#include "trace/reading.h"

namespace probeline {

/// One copy of a function, and what its probes record.
struct WatchedFunction {
  OpenImage* image;
  ResolvedSite entry;
  FlowGraph graph;
  Reading result;
  std::vector<Reading> arguments;
  std::map<std::uint32_t, BranchLines> branches;
  std::map<std::uint32_t, std::vector<Reading>> variables;  ///< By step.
  std::optional<PathProbes> path_probes;

  const BranchLines& branch(std::uint32_t step);
};

/// All but its `path_number`.
Call explain_call(WatchedFunction& function, Bytes record);

}  // namespace probeline
