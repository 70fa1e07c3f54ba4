// From the counts of edges to those of lines.
#pragma once

#include <functional>

#include "statements/line_edges.h"

namespace probeline {

using Count = std::optional<std::uint64_t>;  ///< Nothing if it cannot be known.
using EdgeCount = std::function<Count(const PlacedEdge&)>;

/// For each line that has code.
std::map<std::uint32_t, Count> count_lines(const SourceFunction& function, const EdgeCount& count);

/// Control that enters a statement leaves it, and the other way round. Where the counts say otherwise, the compiler has
/// filed some code under another statement, and the zeros around that place prove nothing. They become unknown.
void doubt_broken_flow(const SourceGraph& source, std::vector<Count>& counts);

}  // namespace probeline
