// From the counts of edges to those of lines.
#pragma once

#include <functional>

#include "statements/line_edges.h"

namespace probeline {

/// What is known of how often something ran.
struct Count {
  static constexpr std::uint64_t unbounded = UINT64_MAX;

  std::uint64_t at_least = 0;
  std::uint64_t at_most = unbounded;

  static Count exactly(std::uint64_t count) { return {count, count}; }
  std::optional<std::uint64_t> exact() const { return at_least == at_most ? std::optional(at_least) : std::nullopt; }

  friend bool operator==(const Count&, const Count&) = default;
};

using EdgeCount = std::function<Count(const PlacedEdge&)>;

/// For each line that has code.
std::map<std::uint32_t, Count> count_lines(const SourceFunction& function, const EdgeCount& count);

/// Control that enters a statement leaves it, so the counts of some statements bound those of others. This narrows
/// them, and gives the count of each statement's outcomes. Nothing, and no change, if the counts contradict each other.
std::optional<std::vector<std::vector<Count>>> solve_flow(const SourceGraph& source, std::vector<Count>& counts);

}  // namespace probeline
