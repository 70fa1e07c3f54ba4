#include "probeline/cover.h"

#include "base/report.h"
#include "bpf/objects.h"
#include "follow/edge_counters.h"
#include "record/recorder.h"
#include "session/live_sites.h"
#include "statements/line_counts.h"

namespace probeline {
namespace {

CoveredFunction with_counts(const SourceFunction& function, const EdgeCounters& counters, bool saw_all_hits) {
  CoveredFunction covered{function.name, function.file};
  const auto text = function.source == nullptr ? fail(Error())
                                               : function.instances.front().code->image().sources().find(function.path);
  const auto counts = count_lines(function, [&](const PlacedEdge& edge) {
    const auto seen = counters.count_of(edge);
    return seen && saw_all_hits ? Count::exactly(*seen) : Count{.at_least = seen.value_or(0)};
  });
  const std::uint32_t last =
      std::max(text ? function.source->last_line() : 0, counts.empty() ? 0 : counts.rbegin()->first);
  for (std::uint32_t number = function.first_line; number <= last; ++number) {
    CoveredLine line{.line = number, .has_code = counts.contains(number)};
    if (text) line.source = (*text)->line(number);
    if (line.has_code && saw_all_hits) line.count = counts.at(number).exact();
    if (line.has_code && !line.count) line.at_least = counts.at(number).at_least;
    if (text || line.has_code) covered.lines.push_back(std::move(line));
  }
  return covered;
}

}  // namespace

Result<Coverage> cover(Session& session, const std::vector<Request>& functions, const TraceScope& scope,
                       std::string_view condition, const ProbeOptions& options) {
  Workspace& workspace = workspace_of(session);
  const WantedCalls wanted = TRY(WantedCalls::parse({std::string(condition)}));
  TRY(bpf::check_support());

  MappedFunctions mapped;
  std::vector<SourceFunction> found;
  std::vector<std::string> unparsed;
  EdgeCounters counters(workspace, wanted.condition, scope.max_hits);
  for (const Request& request : functions) {
    const std::size_t probes_before = counters.probe_count();
    for (SourceFunction& function : TRY(live_source_functions(workspace, request, scope, options, mapped))) {
      const auto is_same = [&](const SourceFunction& other) {
        return other.instances.front().code == function.instances.front().code && other.name == function.name;
      };
      if (std::ranges::any_of(found, is_same)) continue;
      if (function.source == nullptr) unparsed.push_back(function.name);
      // Calls are chosen at a copy's own entry, so the statement that calls it says nothing about them.
      for (Copy& copy : function.copies) {
        if ((wanted.condition || scope.max_hits != 0) && !copy.statements.empty()) copy.call.reset();
      }
      counters.add(found.emplace_back(std::move(function)));
    }
    TRY(check_probe_count(request.spec, counters.probe_count() - probes_before, options));
  }
  if (!unparsed.empty())
    note(workspace.options(),
         "Without C source for {}, the counts are those of the places where the line table starts a line.",
         list_some(unparsed, 3), Advice{"Give the source tree with", Control::source_dir, "DIR"});

  const auto recorder = TRY(Recorder::open(workspace, scope));
  const std::unique_ptr<Tracer> tracer = TRY(Tracer::open(scope, workspace.options(), 0));
  TRY(counters.attach(*tracer, options.allow_missing));
  const auto count = [&] { return scope.max_hits != 0 && counters.read() ? counters.calls() : 0; };
  Coverage coverage{TRY(tracer->run_and_finish({.count = count}))};
  TRY(counters.read());
  coverage.summary.hits = counters.calls();
  for (const SourceFunction& function : found)
    coverage.functions.push_back(
        with_counts(function, counters, coverage.summary.is_whole() && !function.lacks_copies));
  if (recorder) recorder->finish_with(coverage);
  return coverage;
}

}  // namespace probeline
