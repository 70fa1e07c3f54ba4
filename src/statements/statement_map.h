// Which edges of the code are which statements of the source, in one copy of a function.
//
// Every path through the code is a path through the source, and passes its clues in order. So first the clues are
// dropped that no such path can explain. Then, from each clue to the next, the source must have passed the statements
// that lie on all of the cheapest paths between the two. Where those paths differ, the map does not know.
#pragma once

#include <map>

#include "c/source_graph.h"
#include "code/flow_graph.h"
#include "statements/clues.h"

namespace probeline {

struct StatementMap {
  struct Edges {
    std::vector<Edge> sure;      ///< The statement runs once for each time that one of these does.
    std::vector<Edge> doubtful;  ///< It may also run with these.
  };

  std::vector<Edges> edges;                           ///< By statement.
  std::map<Edge, std::vector<std::uint32_t>> passed;  ///< The same the other way round, in the order that they run.
  /// By the instruction of a decision: the statements whose test it may be.
  std::map<std::uint32_t, std::vector<std::uint32_t>> tested;
};

StatementMap map_statements(const FlowGraph& flow, const SourceGraph& source, const Clues& clues);

}  // namespace probeline
