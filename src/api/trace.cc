#include "probeline/trace.h"

#include <deque>

#include "base/report.h"
#include "follow/traced_returns.h"
#include "record/recorder.h"
#include "trace/hit_programs.h"
#include "trace/hit_stacks.h"
#include "trace/tally.h"
#include "trace/tracepoints.h"

namespace probeline {
namespace {

constexpr std::size_t ring_for_values = 4 << 20;
constexpr std::size_t ring_for_stacks = 32 << 20;

/// The result has to last until the tracer has run, and so has the writer.
Result<std::deque<TracedReturn>> attach_all(Tracer& tracer, const ProgramWriter& writer,
                                            std::vector<TracedSite>& traced, const ProbeOptions& options) {
  Programs programs = TRY(write_programs(writer, traced, options.allow_missing));
  std::deque<TracedReturn> returns;
  std::vector<bpf::SiteProbe> probes;
  for (auto& [number, program] : programs) {
    TracedSite& one = traced[number];
    if (one.hook.is_user && one.hook.is_return) {
      const auto write = [&writer, &one, number = number](bpf::SiteProgram& at_exit, bpf::Label end) {
        return writer.emit_hit(at_exit, one, number, end);
      };
      TRY(returns.emplace_back().attach(writer.workspace, tracer, one, options.force, write));
    } else if (one.is_tracepoint()) {
      TRY(tracer.attach_to_tracepoint(one.hook.name.c_str(), program));
    } else {
      probes.push_back({one.hook, std::move(program)});
    }
  }
  std::ranges::move(TRY(writer.edges.probes_at_calls(writer.workspace)), std::back_inserter(probes));
  TRY(tracer.attach(probes));
  TRY(tracer.attach(TRY(writer.entries.probes(writer.workspace))));
  return returns;
}

/// What `trace` and `count_hits` share. With a `grouping`, which names the specs' own arguments, a hit has no more than
/// it takes to find its group and bucket, and may stand for several.
Result<TraceSummary> run_probes(Workspace& workspace, const std::vector<ParsedRequest>& requests,
                                const TraceScope& scope, const TraceOptions& options, const ProbeOptions& probe_options,
                                const Grouping* grouping,
                                const std::function<void(const Hit&, const Image&, std::uint64_t)>& on_hits) {
  const auto condition =
      options.condition.empty() ? std::nullopt : std::optional(TRY(parse_condition(options.condition)));
  TRY(bpf::check_support());
  std::vector<TracedSite> traced = TRY(plan_trace(workspace, requests, scope, probe_options));

  std::optional<HitStacks> stacks;
  const std::unique_ptr<Tracer> tracer =
      TRY(Tracer::open(scope, workspace.options(), options.stack ? ring_for_stacks : ring_for_values));
  if (options.stack) stacks.emplace(TRY(HitStacks::open(workspace, *options.stack, scope.pid)));
  // Only the ring buffer knows which hits came first.
  std::optional<HitCounter> counter;
  if (grouping != nullptr && !options.stack && scope.max_hits == 0)
    counter = TRY(HitCounter::create(*tracer, *grouping));
  EdgeTests edges;
  EntryValues entries;
  const ProgramWriter writer{workspace, *tracer, edges, entries, condition, options.stack, grouping, counter};
  const auto returns = TRY(attach_all(*tracer, writer, traced, probe_options));

  const auto take = [&](const Record& record, std::uint64_t count) {
    const TracedSite& one = traced.at(record.site);
    Hit hit{.event = one.event,
            .task = record.task,
            .point = one.point,
            .address = one.site.address(),
            .shares_event = one.shares_event};
    for (const Reading& reading : one.readings) hit.arguments.push_back(decode_value(reading, record.bytes));
    if (stacks)
      stacks->fill(hit, *one.stack, record.bytes, *one.image,
                   one.hook.is_return || one.is_tracepoint() ? nullptr : &one.site);
    if (one.is_tracepoint()) drop_frames_of_tracing(hit.stack);
    on_hits(hit, *one.image, count);
  };
  const auto on_empty = [&](std::uint64_t time_ns) {
    if (stacks) stacks->catch_up(time_ns);
  };
  TraceSummary summary =
      TRY(tracer->run_and_finish({.take = [&](const Record& record) { take(record, 1); }, .on_empty = on_empty}));
  if (counter) {
    counter->read([&](Bytes record, std::uint64_t count) {
      take(Record(record), count);
      summary.hits += count;
    });
  }
  return summary;
}

/// Gives the name that the key has in each hit, after adding it to the specs that do not record it yet.
Result<std::string> record_key(const std::string& key, std::vector<ParsedRequest>& requests) {
  Argument wanted = TRY(parse_argument(key == "retval" ? "$retval" : key));
  const auto name_of = [](const Argument& argument) {
    return argument.name.empty() ? default_name(argument) : argument.name;
  };
  std::string name = name_of(wanted);
  if (is_identifier(name)) wanted.name = name;
  for (ParsedRequest& request : requests) {
    std::vector<Argument>& arguments = request.spec.arguments;
    const auto own = std::ranges::find_if(arguments, [&](const Argument& argument) {
      return name_of(argument) == key || argument.text == wanted.text ||
             (argument.expression == wanted.expression && wanted.type.empty());
    });
    if (own != arguments.end() && (requests.size() == 1 || name_of(*own) == name))
      name = name_of(*own);
    else if (!is_key_of_every_hit(key))
      arguments.push_back(wanted);
  }
  return name;
}

}  // namespace

Result<TraceSummary> trace(Session& session, const std::vector<Request>& requests, const TraceScope& scope,
                           const std::function<void(const Hit&)>& on_hit, const TraceOptions& options,
                           const ProbeOptions& probe_options) {
  Workspace& workspace = workspace_of(session);
  const auto recorder = TRY(Recorder::open(workspace, scope));
  const auto take = [&](const Hit& hit, const Image& image, std::uint64_t /*count*/) {
    on_hit(hit);
    if (!recorder) return;
    recorder->note_stack(hit.stack);
    recorder->add(RecordedHit{hit, recorder->place_of(image, hit.address)});
  };
  TraceSummary summary =
      TRY(run_probes(workspace, TRY(parse_requests(requests)), scope, options, probe_options, nullptr, take));
  if (recorder) recorder->finish(summary);
  return summary;
}

Result<HitCounts> count_hits(Session& session, const std::vector<Request>& requests, const TraceScope& scope,
                             const Grouping& grouping, const TraceOptions& options, const ProbeOptions& probe_options) {
  std::vector<ParsedRequest> recording = TRY(parse_requests(requests));
  Grouping named;
  for (const std::string& key : grouping.keys) named.keys.push_back(TRY(record_key(key, recording)));
  if (!grouping.measure.empty()) named.measure = TRY(record_key(grouping.measure, recording));

  Tally tally(named);
  const auto recorder = TRY(Recorder::open(workspace_of(session), scope));
  HitCounts counts = tally.finish(
      TRY(run_probes(workspace_of(session), recording, scope, options, probe_options, &named,
                     [&](const Hit& hit, const Image& /*image*/, std::uint64_t count) { tally.add(hit, count); })));
  if (!recorder) return counts;
  for (const HitGroup& group : counts.groups) recorder->note_stack(group.stack);
  recorder->finish_with(counts);
  return counts;
}

}  // namespace probeline
