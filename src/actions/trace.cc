#include "actions/trace.h"

#include <deque>

#include "actions/hit_stacks.h"
#include "actions/live.h"
#include "actions/trace_plan.h"
#include "actions/traced_returns.h"
#include "base/cursor.h"
#include "base/report.h"
#include "trace/conditions.h"
#include "trace/hit_counter.h"

namespace probeline {
namespace {

constexpr std::size_t ring_for_values = 4 << 20;
constexpr std::size_t ring_for_stacks = 32 << 20;

struct ProgramWriter {
  Workspace& workspace;
  const Tracer& tracer;
  const std::optional<Condition>& condition;
  const std::optional<StackFeatures>& stack;
  const Grouping* grouping;
  const std::optional<HitCounter>& counter;

  Result<bpf::SiteProgram> write(TracedSite& traced, std::uint32_t number) const {
    bpf::SiteProgram program = traced.hook.is_return
                                   ? bpf::SiteProgram(traced.hook.is_user, nullptr, {}, placer_of(workspace))
                                   : program_at(workspace, *traced.resolver, traced.site.address());
    const bpf::Mark done = program.mark();
    tracer.emit_filter(program, done);
    TRY(emit_hit(program, traced, number, done));
    program.place(done);
    program.leave();
    return program;
  }

  Result<void> emit_hit(bpf::SiteProgram& program, TracedSite& traced, std::uint32_t number, bpf::Mark done) const {
    const TermReader read = [&](const Argument& term) { return read_term(traced, term); };
    if (condition) TRY(emit_condition(program, *condition, read, done));

    if (grouping != nullptr)
      std::erase_if(traced.readings, [&](const Reading& reading) { return !is_used_by(*grouping, reading.name); });
    std::uint32_t size = sizeof(RecordHeader);
    for (Reading& reading : traced.readings) lay_out(reading, program, size);
    if (stack) traced.stack.emplace(*stack, traced.hook.is_user, size);

    if (counter && size <= HitCounter::largest_record) {
      counter->emit(program, number, traced.readings);
    } else {
      tracer.emit_reserve(program, size, done);
      emit_header(program, number);
      for (const Reading& reading : traced.readings) emit_reading(program, reading);
      if (traced.stack) traced.stack->emit(program);
      Tracer::emit_submit(program);
    }
    return {};
  }
};

/// By the number of their site.
using Programs = std::map<std::uint32_t, bpf::SiteProgram>;

Result<Programs> write_programs(const ProgramWriter& writer, std::vector<TracedSite>& traced, bool allow_missing) {
  Programs programs;
  for (std::uint32_t number = 0; TracedSite & one : traced) {
    auto program = writer.write(one, number++);
    if (program) {
      programs.emplace(number - 1, std::move(*program));
      continue;
    }
    const Site site = to_public(one.site);
    Error why{program.error().code,
              compose("The condition cannot be tested at {}+{}. {}", site.symbol, site.offset, program.error())};
    const bool is_missing = why.code == ENODATA || why.code == ENOENT;
    if (!is_missing || !allow_missing || (number == traced.size() && programs.empty())) {
      if (is_missing && traced.size() > 1) add_advice(why, "--allow-missing leaves such sites out.");
      return fail(why);
    }
    warn(writer.workspace.options(), "{} That site is left out.", why);
  }
  return programs;
}

/// The result has to last until the tracer has run, and so has the writer.
Result<std::deque<TracedReturn>> attach_all(Tracer& tracer, const TraceScope& scope, const ProgramWriter& writer,
                                            std::vector<TracedSite>& traced, bool allow_missing) {
  const Programs programs = TRY(write_programs(writer, traced, allow_missing));
  std::deque<TracedReturn> returns;
  for (std::size_t done = 0; const auto& [number, program] : programs) {
    TracedSite& one = traced[number];
    if (one.hook.is_user && one.hook.is_return) {
      const auto write = [&writer, &one, number = number](bpf::SiteProgram& at_exit, bpf::Mark end) {
        return writer.emit_hit(at_exit, one, number, end);
      };
      TRY(returns.emplace_back().attach(writer.workspace, tracer, scope, one, write));
    } else {
      TRY(tracer.attach(one.hook, program));
    }
    progress(writer.workspace.options(), "Attaching", ++done, programs.size());
  }
  return returns;
}

}  // namespace

Result<TraceSummary> run_probes(Workspace& workspace, const std::vector<Request>& requests, const TraceScope& scope,
                                const TraceOptions& options, const ProbeOptions& probe_options,
                                const Grouping* grouping,
                                const std::function<void(const Hit&, std::uint64_t)>& on_hits) {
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
  const ProgramWriter writer{workspace, *tracer, condition, options.stack, grouping, counter};
  const auto returns = TRY(attach_all(*tracer, scope, writer, traced, probe_options.allow_missing));

  const auto take = [&](Bytes record, std::uint64_t count) {
    const TracedSite& one = traced.at(Cursor(record).read<RecordHeader>().site);
    Hit hit{.event = one.event,
            .task = task_of(record),
            .point = one.point,
            .address = one.site.address(),
            .shares_event = one.shares_event};
    for (const Reading& reading : one.readings) hit.arguments.push_back(decode_value(reading, record));
    if (stacks) stacks->fill(hit, *one.stack, record, *one.resolver, one.hook.is_return ? nullptr : &one.site);
    on_hits(hit, count);
  };
  const auto on_empty = [&](std::uint64_t time_ns) {
    if (stacks) stacks->catch_up(time_ns);
  };
  TraceSummary summary = TRY(tracer->run({.take = [&](Bytes record) { take(record, 1); }, .on_empty = on_empty}));
  if (counter) {
    counter->read([&](Bytes record, std::uint64_t count) {
      take(record, count);
      summary.hits += count;
    });
  }
  return summary;
}

Result<TraceSummary> trace(Session& session, const std::vector<Request>& requests, const TraceScope& scope,
                           const std::function<void(const Hit&)>& on_hit, const TraceOptions& options,
                           const ProbeOptions& probe_options) {
  return run_probes(workspace_of(session), requests, scope, options, probe_options, nullptr,
                    [&](const Hit& hit, std::uint64_t /*count*/) { on_hit(hit); });
}

}  // namespace probeline
