#pragma once

#include "code/flow_graph.h"
#include "resolve/open_image.h"
#include "resolve/site.h"

namespace probeline {

/// Of the real function at a position, which may be in its cold part. Without instructions if the instructions are not
/// available.
FlowGraph flow_graph_of(OpenImage& image, const Position& position);

/// Of the sites of one line in one copy of its function and one basic block, keeps the first: they would
/// all fire each time that the line runs.
void keep_one_site_per_execution(OpenImage& image, Sites& sites);

}  // namespace probeline
