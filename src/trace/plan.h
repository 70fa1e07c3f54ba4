// From the requests of a trace to sites, with what to read at each.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bpf/attach.h"
#include "probeline/point.h"
#include "resolve/site.h"
#include "session/workspace.h"
#include "trace/stack_record.h"
#include "values/reading.h"
#include "variables/site_variables.h"

namespace probeline {

struct ParsedRequest {
  Target target;
  Spec spec;
};

Result<std::vector<ParsedRequest>> parse_requests(const std::vector<Request>& requests);

struct TracedSite {
  std::string event;
  OpenImage* image;
  ResolvedSite site;
  bpf::Hook hook;
  Point point;
  bool shares_event = false;
  std::vector<Reading> readings;
  std::optional<StackRecord> stack;
  Vantage vantage = Vantage::site;

  /// Then its hook has only the name.
  bool is_tracepoint() const { return vantage == Vantage::tracepoint; }
};

Result<std::vector<TracedSite>> plan_trace(Workspace& workspace, const std::vector<ParsedRequest>& requests,
                                           const TraceScope& scope, const ProbeOptions& options);

/// A name in a condition is one of the spec's arguments, or anything that could be one.
Result<Reading> read_term(const TracedSite& traced, const Argument& term);

}  // namespace probeline
