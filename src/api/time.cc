#include <deque>
#include <map>

#include "base/report.h"
#include "follow/probe_cost.h"
#include "follow/timer.h"
#include "record/recorder.h"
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

Result<Timings> time_each(Session& session, const std::vector<Request>& ranges, const TraceScope& scope,
                          const CallOptions& wanted, const std::vector<std::string>& keys,
                          const ProbeOptions& options) {
  constexpr std::size_t ring_size = 4 << 20;
  Workspace& workspace = workspace_of(session);
  const WantedCalls calls = TRY(WantedCalls::parse(wanted));
  TRY(bpf::check_support());
  std::vector<Ends> ends;
  for (const Request& range : ranges) ends.push_back(TRY(find_ends(workspace, range, scope, options)));

  const auto recorder = TRY(Recorder::open(workspace, scope));
  const std::unique_ptr<Tracer> tracer = TRY(Tracer::open(scope, workspace.options(), ring_size));
  std::deque<Timer> timers;
  for (const Ends& one : ends) {
    const std::uint32_t first_site = timers.empty() ? 0 : timers.back().end_site();
    TRY(timers.emplace_back(workspace, calls, keys).attach(*tracer, one, first_site));
  }
  const auto take = [&](const Record& record) {
    std::ranges::upper_bound(timers, record.site, {}, &Timer::end_site)->take(record);
  };
  const auto count = [&] {
    std::uint64_t sum = 0;
    for (const Timer& timer : timers) sum += timer.count().value_or(0);
    return sum;
  };
  // The sums are ahead of the records, which must not be cut short by them.
  std::uint64_t counted = 0;
  Timings all{TRY(tracer->run_and_finish(
      {.take = take,
       .on_empty = [&](std::uint64_t /*time_ns*/) { counted = scope.max_hits == 0 ? 0 : count(); },
       .count = [&] { return counted; }}))};
  all.summary.hits = count();

  std::map<std::pair<bool, bool>, Result<std::uint64_t>> costs;
  for (std::size_t index = 0; index < timers.size(); ++index) {
    const std::pair kind(ends[index].starts.front().image->is_in_kernel(), timers[index].uses_return_probe());
    if (!costs.contains(kind))
      costs.emplace(kind, kind.first ? cost_of_kernel_probes(workspace, kind.second) : cost_of_uprobes());
    const Result<std::uint64_t>& cost = costs.at(kind);
    if (!cost) detail(workspace.options(), "The probes' cost is unknown. {}", cost.error());
    for (Timing& timing : TRY(timers[index].read())) {
      const std::uint64_t hits = std::exchange(timing.summary, all.summary).hits;
      timing.summary.hits = hits;
      timing.range = ranges[index].spec;
      if (cost) timing.probe_cost_ns = *cost;
      all.timings.push_back(std::move(timing));
    }
  }
  if (recorder) recorder->finish_with(all);
  return all;
}

}  // namespace probeline
