#include "base/report.h"
#include "calls/probe_cost.h"
#include "calls/timer.h"
#include "session/live_sites.h"

namespace probeline {
namespace {

Result<Ends> find_ends(Workspace& workspace, const Request& range, const TraceScope& scope,
                       const ProbeOptions& options) {
  const auto lines = TRY(parse_line_span(range.spec));
  if (!lines) return Ends{TRY(whole_functions(workspace, range, scope, options))};
  Ends ends{TRY(probeable_live_sites(workspace, range.target, lines->first, scope, options))};
  ends.stops = TRY(probeable_live_sites(workspace, range.target, lines->second, scope, options));
  for (const ResolvedSite& start : ends.starts.front().sites) {
    if (std::ranges::count(ends.stops.front().sites, start.address(), &ResolvedSite::address) != 0)
      return fail(ErrorKind::invalid,
                  "The two lines of '{}' start at the same instruction, so there is no time between them to measure.",
                  range.spec);
  }
  return ends;
}

}  // namespace

Result<Timing> time_calls(Session& session, const Target& target, std::string_view range, const TraceScope& scope,
                          const ProbeOptions& options) {
  Workspace& workspace = workspace_of(session);
  TRY(bpf::check_support());
  const Ends ends = TRY(find_ends(workspace, {target, std::string(range)}, scope, options));
  const std::unique_ptr<Tracer> tracer = TRY(Tracer::open(scope, workspace.options(), 0));
  const Stopwatch stopwatch = TRY(Stopwatch::create(*tracer));
  Timer timer(workspace, *tracer, stopwatch);
  TRY(timer.attach(ends));
  const auto count = [&] { return scope.max_hits == 0 ? 0 : stopwatch.read().value_or(Timing()).summary.hits; };
  TraceSummary summary = TRY(tracer->run_and_finish({.count = count}));
  Timing timing = TRY(stopwatch.read());
  summary.hits = timing.summary.hits;
  timing.summary = summary;
  timing.unpaired_starts = TRY(stopwatch.calls().unfinished());
  const auto cost = ends.starts.front().image->is_in_kernel()
                        ? cost_of_kernel_probes(workspace, timer.uses_return_probe())
                        : cost_of_uprobes();
  if (cost) timing.probe_cost_ns = *cost;
  if (!cost) detail(workspace.options(), "The probes' cost is unknown. {}", cost.error());
  return timing;
}

}  // namespace probeline
