// Where to see the calls of a function end. calls/exit_watch.h says why that is not simply a return probe.
#pragma once

#include "code/flow_graph.h"
#include "follow/exit_watch.h"

namespace probeline {

/// A program never gets a return probe, and the kernel only where its return instructions will not do.
Result<ExitPlan> plan_exits(OpenImage& image, const Position& entry, const FlowGraph& graph);

/// This plan has a return probe and nothing else.
Result<ExitPlan> plan_return_probe(const OpenImage& image, const Position& entry);

}  // namespace probeline
