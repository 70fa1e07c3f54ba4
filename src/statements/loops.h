// The code of a loop that was unrolled, vectorized or replaced does not run once for each round.
#pragma once

#include "code/flow_graph.h"
#include "statements/evidence.h"

namespace probeline {

/// The statements of each such loop. `going_back` are the statements from which the code jumps back.
std::vector<Statements> find_rewritten_loops(const FlowGraph& flow, const SourceGraph& source, const Evidence& evidence,
                                             const Statements& going_back);

}  // namespace probeline
