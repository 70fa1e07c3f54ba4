// Which edges of the code are which statements of the source, in one copy of a function. A statement is sure on an edge
// only if all explanations of the code agree on that.
#pragma once

#include <map>

#include "code/flow_graph.h"
#include "statements/evidence.h"

namespace probeline {

struct StatementMap {
  struct Edges {
    std::vector<Edge> sure;      ///< The statement runs once for each time that one of these does.
    std::vector<Edge> doubtful;  ///< It may also run with these, any number of times.
    bool has_anchor = false;     ///< It cannot run unseen, unless jump threading skips it.
    bool has_call = false;       ///< It cannot run unseen at all.
  };

  std::vector<Edges> edges;           ///< By statement. Those of `outside` are where the copy is left.
  std::map<Edge, Statements> passed;  ///< The same the other way round, in the order that they run.
  bool has_pieces = false;
  bool has_marked_entry = false;  ///< GCC has marked the start of an inlined copy, on each path that has it.
};

/// Nothing if that takes too much work, or if the code does not fit the source at all.
std::optional<StatementMap> map_statements(const FlowGraph& flow, const SourceGraph& source, const Evidence& evidence);

}  // namespace probeline
