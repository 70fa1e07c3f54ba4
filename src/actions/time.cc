#include "actions/exits.h"
#include "actions/live.h"
#include "actions/probe_cost.h"
#include "base/report.h"
#include "resolve/executions.h"
#include "trace/stopwatch.h"

namespace probeline {
namespace {

struct Ends {
  std::vector<ImageSites> starts;
  std::vector<ImageSites> stops;  ///< None for whole functions.
};

Result<Ends> find_ends(Workspace& workspace, const Request& range, const TraceScope& scope,
                       const ProbeOptions& options) {
  const std::size_t dots = range.spec.rfind("..");
  const std::size_t colon = range.spec.rfind(':', dots);
  const auto is_line = [](std::string_view text) {
    return parse_decimal(text.substr(text.starts_with('+') ? 1 : 0)).has_value();
  };
  if (dots == std::string::npos || colon == std::string::npos ||
      !is_line(range.spec.substr(colon + 1, dots - colon - 1))) {
    return Ends{TRY(whole_functions(workspace, range, scope, options))};
  }
  // `f:3..9@file` and `f@file:3..9` both leave a spec when one number is taken out.
  const std::string last(before_any(range.spec.substr(dots + 2), "@"));
  const std::string tail = range.spec.substr(dots + 2 + last.size());
  if (!is_line(last)) return fail(EINVAL, "'{}' lacks its last line. Write FUNC:A..B.", range.spec);
  const auto sites_of = [&](const std::string& text) -> Result<std::vector<ImageSites>> {
    return probeable_live_sites(workspace, range.target, TRY(parse_spec(text + tail)), scope, options);
  };
  Ends ends{TRY(sites_of(range.spec.substr(0, dots))), TRY(sites_of(range.spec.substr(0, colon + 1) + last))};
  for (const ResolvedSite& start : ends.starts.front().sites) {
    if (std::ranges::count(ends.stops.front().sites, start.address(), &ResolvedSite::address) != 0)
      return fail(EINVAL,
                  "The two lines of '{}' start at the same instruction, so there is no time between them to measure.",
                  range.spec);
  }
  return ends;
}

/// Attaches the probes of one timing, and has to last until they have run.
class Timer {
 public:
  Timer(Workspace& workspace, Tracer& tracer, const Stopwatch& stopwatch)
      : workspace_(workspace), tracer_(tracer), stopwatch_(stopwatch) {}

  Result<void> attach(const Ends& ends) {
    for (const auto& [resolver, sites] : ends.starts) {
      for (const ResolvedSite& site : sites)
        TRY(ends.stops.empty() ? attach_function(*resolver, site.position)
                               : attach_line(*resolver, site.position, false));
    }
    for (const auto& [resolver, sites] : ends.stops) {
      for (const ResolvedSite& site : sites) TRY(attach_line(*resolver, site.position, true));
    }
    return {};
  }

  bool uses_return_probe() const {
    return !watches_.empty() &&
           std::ranges::any_of(watches_.front()->plan().exits, [](const Exit& exit) { return exit.hook.is_return; });
  }

 private:
  Result<void> attach_function(Resolver& resolver, const Position& entry) {
    ExitPlan plan = TRY(plan_exits(resolver, entry, flow_graph_of(resolver, entry)));
    watches_.push_back(TRY(time_function(tracer_, stopwatch_, TRY(hook_at(resolver, entry)), std::move(plan))));
    return {};
  }

  Result<void> attach_line(Resolver& resolver, const Position& position, bool is_stop) {
    const CallKey key = TRY(call_key_at(resolver, position));
    bpf::SiteProgram program = program_at(workspace_, resolver, position.address);
    const bpf::Mark done = program.mark();
    tracer_.emit_filter(program, done);
    is_stop ? stopwatch_.emit_stop(program, key, done) : stopwatch_.calls().emit_enter(program, key, false, done);
    program.place(done);
    program.leave();
    TRY(tracer_.attach(TRY(hook_at(resolver, position)), program));
    return {};
  }

  Workspace& workspace_;
  Tracer& tracer_;
  const Stopwatch& stopwatch_;
  std::vector<std::unique_ptr<ExitWatch>> watches_;
};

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
  TraceSummary summary = TRY(tracer->run({.count = count}));
  Timing timing = TRY(stopwatch.read());
  summary.hits = timing.summary.hits;
  timing.summary = summary;
  timing.unpaired_starts = TRY(stopwatch.calls().unfinished());
  const auto cost = ends.starts.front().resolver->image().is_in_kernel()
                        ? cost_of_kernel_probes(workspace, timer.uses_return_probe())
                        : cost_of_uprobes();
  if (cost) timing.probe_cost_ns = *cost;
  if (!cost) detail(workspace.options(), "The probes' cost is unknown. {}", cost.error());
  return timing;
}

}  // namespace probeline
