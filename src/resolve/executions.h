#pragma once

#include "code/flow_graph.h"
#include "resolve/resolver.h"
#include "resolve/site.h"

namespace probeline {

/// Of the real function at a position, which may be in its cold part. Without steps if the instructions are not at
/// hand.
FlowGraph flow_graph_of(Resolver& resolver, const Position& position);

/// Of the sites of one line in one copy of its function and one straight stretch of code, keeps the first: they would
/// all fire each time that the line runs.
void keep_one_site_per_execution(Resolver& resolver, Sites& sites);

}  // namespace probeline
