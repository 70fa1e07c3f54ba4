// From the requests of a trace to sites, with what to read at each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "actions/workspace.h"
#include "bpf/attach.h"
#include "probeline/point.h"
#include "resolve/site.h"
#include "trace/reading.h"
#include "trace/stack_record.h"

namespace probeline {

struct TracedSite {
  std::string event;
  Resolver* resolver;
  ResolvedSite site;
  bpf::Hook hook;
  Point point;
  bool shares_event = false;
  std::vector<Reading> readings;
  std::optional<StackRecord> stack;
};

Result<std::vector<TracedSite>> plan_trace(Workspace& workspace, const std::vector<Request>& requests,
                                           const TraceScope& scope, const ProbeOptions& options);

/// A name in a condition is one of the spec's arguments, or anything that could be one.
Result<Reading> read_term(const TracedSite& traced, const Argument& term);

}  // namespace probeline
