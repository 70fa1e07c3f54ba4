#pragma once

#include <functional>

#include "actions/workspace.h"
#include "probeline/trace.h"

namespace probeline {

/// What `trace` and `count_hits` share. With a `grouping`, which names the specs' own arguments, a hit has no more than
/// it takes to find its group and bucket, and may stand for several.
Result<TraceSummary> run_probes(Workspace& workspace, const std::vector<Request>& requests, const TraceScope& scope,
                                const TraceOptions& options, const ProbeOptions& probe_options,
                                const Grouping* grouping,
                                const std::function<void(const Hit&, std::uint64_t count)>& on_hits);

}  // namespace probeline
