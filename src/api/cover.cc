#include "probeline/cover.h"

#include "base/report.h"
#include "bpf/objects.h"
#include "follow/edge_counters.h"
#include "record/recorder.h"
#include "session/cover_subjects.h"
#include "statements/line_counts.h"

namespace probeline {
namespace {

CoveredFunction with_counts(const CoverSubject& subject, const EdgeCounters& counters, bool saw_all_hits,
                            bool has_counts) {
  const SourceFunction& function = subject.function;
  CoveredFunction covered{function.name, function.file};
  const auto text = function.source == nullptr ? fail(Error())
                                               : function.instances.front().code->image().sources().find(function.path);
  const auto counts = count_lines(function, [&](const PlacedEdge& edge) {
    return saw_all_hits ? counters.count_of(edge) : Count{.at_least = counters.count_of(edge).at_least};
  });
  const std::uint32_t last =
      std::max(text ? function.source->last_line() : 0, counts.empty() ? 0 : counts.rbegin()->first);
  for (std::uint32_t number = function.first_line; number <= last; ++number) {
    if (subject.lines && !subject.lines->contains(number)) continue;
    CoveredLine line{.line = number, .has_code = counts.contains(number)};
    if (text) line.source = (*text)->line(number);
    if (line.has_code && saw_all_hits) line.count = counts.at(number).exact();
    if (line.has_code && !line.count) line.at_least = counts.at(number).at_least;
    if (!has_counts && line.ran() == true) line = {number, line.source, true, std::nullopt, 1};
    if (text || line.has_code) covered.lines.push_back(std::move(line));
  }
  return covered;
}

}  // namespace

Result<Coverage> cover(Session& session, const std::vector<Request>& functions, const TraceScope& scope,
                       std::string_view condition, const ProbeOptions& options, const CoverOptions& more) {
  Workspace& workspace = workspace_of(session);
  const WantedCalls wanted = TRY(WantedCalls::parse({std::string(condition)}));
  TRY(bpf::check_support());

  MappedFunctions mapped;
  std::vector<CoverSubject> found;
  std::vector<std::string> unparsed;
  EdgeCounters counters(workspace, wanted.condition, scope.max_hits);
  if (!more.counts) counters.count_only_once();
  const auto add = [&](std::string_view name, std::vector<CoverSubject> subjects) {
    const std::size_t probes_before = counters.probe_count();
    for (CoverSubject& subject : subjects) {
      SourceFunction& function = subject.function;
      const auto same = std::ranges::find_if(found, [&](const CoverSubject& other) {
        return other.function.instances.front().code == function.instances.front().code &&
               other.function.name == function.name;
      });
      if (function.source == nullptr && same == found.end()) unparsed.push_back(function.name);
      // Calls are chosen at a copy's own entry, so the statement that calls it says nothing about them.
      for (Copy& copy : function.copies) {
        if ((wanted.condition || scope.max_hits != 0) && !copy.statements.empty()) copy.call.reset();
      }
      counters.add(function, subject.is_named);
      if (same == found.end()) {
        found.push_back(std::move(subject));
      } else if (same->lines && subject.lines) {
        same->lines->merge(*subject.lines);
      } else {
        same->lines.reset();
      }
    }
    return check_probe_count(name, counters.probe_count() - probes_before, options);
  };
  for (const Request& request : functions)
    TRY(add(request.spec, TRY(subjects_of_request(workspace, request, scope, options, mapped))));
  if (!more.patch.empty())
    TRY(add("The patch", TRY(subjects_of_patch(workspace, more.target_of_patch, more.patch, scope, options, mapped))));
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
  for (const CoverSubject& subject : found) {
    CoveredFunction covered =
        with_counts(subject, counters, coverage.summary.is_whole() && !subject.function.lacks_copies, more.counts);
    if (!subject.lines || !covered.lines.empty()) coverage.functions.push_back(std::move(covered));
  }
  if (const std::vector<std::string> thinned = counters.thinned_functions(); !thinned.empty())
    warn(workspace.options(),
         "Probes were dropped for their cost in {}. Their lines have no count, or only a least one.",
         list_some(thinned, 12));
  // This comes last, since it says nothing of the probes that have stayed.
  if (counters.has_dropped_entries())
    coverage.summary.blind_spots.push_back("The calls are counted only until the probes on their entries went.");
  if (counters.has_dropped_entries()) note(workspace.options(), "{}", coverage.summary.blind_spots.back());
  if (recorder) recorder->finish_with(coverage);
  return coverage;
}

}  // namespace probeline
