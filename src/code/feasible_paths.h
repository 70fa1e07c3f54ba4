// The paths that a function without probes can have taken, given its arguments, its result, and whatever was seen of it
// from outside or through a breakpoint.
#pragma once

#include <set>

#include "code/machine_state.h"

namespace probeline {

/// An instruction that was seen to run.
struct Glimpse {
  std::vector<std::uint32_t> instructions;  ///< It is one of these.
  Observation before;
  std::optional<std::uint32_t> next;
  KnownBits result;  ///< Of a call.
  bool may_have_run_before = false;
  std::set<std::uint32_t> not_after = {};  ///< None of these instructions has led to it.
};

struct Glimpses {
  std::vector<Glimpse> seen;        ///< In their order.
  std::set<std::uint32_t> watched;  ///< These cannot have run unseen.
};

/// Paths that together pass every edge of every path that ends with the wanted value. Their sightings are the glimpses.
/// Nothing if there are too many to explore.
std::optional<std::vector<Path>> find_feasible_paths(const CodeContext& code, MachineState entry,
                                                     const Glimpses& glimpses);

}  // namespace probeline
