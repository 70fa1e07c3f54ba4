// Where a function's result can come from on any path, by its instructions alone.
#pragma once

#include "code/flow_graph.h"

namespace probeline {

struct ResultSources {
  std::vector<std::uint32_t> calls;  ///< Instructions, tail calls too.
  std::vector<std::pair<std::uint32_t, std::int64_t>>
      constants;  ///< With their instructions, and sign-extended from 32 bits.
};

ResultSources find_result_sources(const FlowGraph& graph, const Arch& arch);

}  // namespace probeline
