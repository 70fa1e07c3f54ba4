#include "actions/live.h"
#include "resolve/executions.h"
#include "trace/call_key.h"
#include "trace/stopwatch.h"

namespace probeline {
namespace {

struct Ends {
  std::vector<ImageSites> starts, stops;
  bool stops_at_return = false;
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
    const auto entries = TRY(whole_functions(workspace, range, scope, options));
    return Ends{entries, entries, true};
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

Result<void> attach_ends(Workspace& workspace, Tracer& tracer, const Stopwatch& stopwatch, const Ends& ends,
                         bool are_stops) {
  for (const auto& [resolver, sites] : are_stops ? ends.stops : ends.starts) {
    for (const ResolvedSite& site : sites) {
      const Position& position = site.position;
      const auto hooks =
          are_stops && ends.stops_at_return
              ? TRY(return_hooks(*resolver, position, flow_graph_of(*resolver, position)))
              : std::vector{ReturnHook{TRY(hook_at(*resolver, position)), TRY(frame_address_at(*resolver, position))}};
      for (const ReturnHook& end : hooks) {
        bpf::SiteProgram program = program_at(workspace, *resolver, std::nullopt);
        const bpf::Mark done = program.mark();
        tracer.emit_filter(program, done);
        are_stops ? stopwatch.emit_stop(program, end.frame_address, done)
                  : stopwatch.emit_start(program, end.frame_address, done);
        program.place(done);
        program.leave();
        TRY(tracer.attach(end.hook, program));
      }
    }
  }
  return {};
}

}  // namespace

Result<Timing> time_calls(Session& session, const Target& target, std::string_view range, const TraceScope& scope,
                          const ProbeOptions& options) {
  Workspace& workspace = workspace_of(session);
  TRY(bpf::check_support());
  const Ends ends = TRY(find_ends(workspace, {target, std::string(range)}, scope, options));
  const std::unique_ptr<Tracer> tracer = TRY(Tracer::open(scope, workspace.options(), 0));
  const Stopwatch stopwatch = TRY(Stopwatch::create());
  for (const bool are_stops : {false, true}) TRY(attach_ends(workspace, *tracer, stopwatch, ends, are_stops));
  TraceSummary summary =
      TRY(tracer->run({.count = [&] { return scope.max_hits == 0 ? 0 : stopwatch.read().summary.hits; }}));
  Timing timing = stopwatch.read();
  summary.hits = timing.summary.hits;
  timing.summary = summary;
  timing.probe_cost_ns = measure_probe_cost(!ends.starts.front().resolver->image().is_in_kernel());
  return timing;
}

}  // namespace probeline
