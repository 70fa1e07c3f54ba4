#include "actions/define.h"
#include "actions/hit_stacks.h"
#include "actions/live.h"
#include "base/cursor.h"
#include "base/report.h"
#include "resolve/arguments.h"
#include "spec/event_name.h"
#include "trace/conditions.h"
#include "trace/record.h"
#include "tracefs/fetch_text.h"

namespace probeline {
namespace {

constexpr std::size_t ring_for_values = 4 << 20;
constexpr std::size_t ring_for_stacks = 32 << 20;

struct TracedSite {
  std::string event;
  Resolver* resolver;
  ResolvedSite site;
  bpf::Hook hook;
  std::vector<Reading> readings;
  std::optional<StackRecord> stack;
};

/// Turns requests into sites with what to read at each.
class Planner {
 public:
  Planner(Workspace& workspace, const TraceScope& scope, const ProbeOptions& options)
      : workspace_(workspace), scope_(scope), options_(options) {}

  Result<void> add(const Request& request, std::vector<TracedSite>& traced) {
    Spec spec = TRY(parse_spec(request.spec));
    for (Argument& argument : spec.arguments) {
      if (argument.kind == Argument::Kind::raw && argument.name.empty() && is_identifier(default_name(argument)))
        argument.name = default_name(argument);
    }
    if (spec.place.kind == Place::Kind::marker) return add_markers(request.target, spec, traced);
    for (auto& [resolver, sites] : TRY(probeable_live_sites(workspace_, request.target, spec, scope_, options_)))
      TRY(add_sites(*resolver, spec, sites, traced));
    return {};
  }

 private:
  Result<void> add_markers(const Target& target, const Spec& spec, std::vector<TracedSite>& traced) {
    for (const auto& [resolver, marker] : TRY(find_markers(workspace_, target, spec))) {
      Spec filled = spec;
      if (filled.event.empty()) filled.event = marker.name;
      for (std::size_t index = 0; spec.arguments.empty() && index < marker.operands.size(); ++index) {
        const auto text = marker_operand_text(marker.operands[index], *resolver->image().arch);
        if (text)
          filled.arguments.push_back(
              {.name = fmt::format("arg{}", index + 1), .expression = text->fetch, .type = text->type});
      }
      Sites sites{marker.site};
      TRY(add_sites(*resolver, filled, sites, traced));
      traced.back().hook.semaphore = marker.semaphore.value_or(FileOffset{}).value;
    }
    return {};
  }

  Result<void> add_sites(Resolver& resolver, const Spec& spec, Sites& sites, std::vector<TracedSite>& traced) {
    const std::vector<Column> columns = TRY(resolve_arguments(resolver, spec, sites));
    const std::size_t first = traced.size();
    for (const ResolvedSite& site : sites)
      traced.push_back({wanted_event_name(spec, site, Style::native), &resolver, site,
                        TRY(hook_at(resolver, site.position, spec.place.is_return))});
    for (const Column& column : columns) TRY(add_column(spec, sites, column, std::span(traced).subspan(first)));
    return {};
  }

  Result<void> add_column(const Spec& spec, const Sites& sites, const Column& column, std::span<TracedSite> traced) {
    Resolver& resolver = *traced.front().resolver;
    const Argument& argument = column.argument;
    std::size_t available = 0;
    for (std::size_t index = 0; index < sites.size(); ++index) {
      Reading reading = argument.kind == Argument::Kind::raw ? TRY(plan_raw_reading(resolver, sites[index], argument))
                        : column.fetches[index]              ? TRY(plan_reading(*column.fetches[index], argument))
                                                : missing_reading(argument.name, column.fetches[index].error());
      if (availability(reading)) ++available;
      traced[index].readings.push_back(std::move(reading));
    }
    if (available == sites.size() || column.is_implied) return {};
    if (argument.kind == Argument::Kind::raw) {
      if (available == 0)
        warn(resolver.options(), "{} is unavailable: {}.", argument.text,
             availability(traced.front().readings.back()).error().message);
      return {};
    }
    // The hits say <optimized out>, which is true. This says where to look instead.
    const Recordable readable = [&](const ResolvedSite& /*site*/, const Fetch& fetch) {
      return plan_reading(fetch, argument).and_then(availability);
    };
    note(resolver.options(), "{}", describe_unavailable(resolver, spec, sites, column, readable).message);
    return {};
  }

  Workspace& workspace_;
  const TraceScope& scope_;
  const ProbeOptions& options_;
};

/// A name in a condition is one of the spec's arguments, or anything that could be one.
Result<Reading> read_term(const TracedSite& traced, const Argument& term) {
  const auto named = std::ranges::find(traced.readings, term.expression, &Reading::name);
  const bool fits = named != traced.readings.end() &&
                    (term.type.empty() || (term.type == "string" && named->shape == Reading::Shape::text));
  if (fits) return *named;
  if (term.expression == "retval" || term.expression == "$retval") {
    if (!traced.hook.is_return) return fail(EINVAL, "$retval is there only at a return. Probe FUNC%return.");
    return plan_raw_reading(*traced.resolver, traced.site, {.expression = "$retval", .type = term.type});
  }
  if (term.kind == Argument::Kind::raw) return plan_raw_reading(*traced.resolver, traced.site, term);
  if (traced.hook.is_return) return fail(ENOENT, "At a return, the variable {} is gone.", term.variable);
  return plan_reading(TRY(TRY(VariablesAt::open(*traced.resolver, traced.site)).fetch(term)), term);
}

Result<bpf::SiteProgram> write_program(Workspace& workspace, const Tracer& tracer, TracedSite& traced,
                                       std::uint32_t number, const std::optional<Condition>& condition,
                                       const TraceOptions& options) {
  bpf::SiteProgram program = program_at(workspace, *traced.resolver,
                                        traced.hook.is_return ? std::nullopt : std::optional(traced.site.address()));
  std::uint32_t size = sizeof(RecordHeader);
  for (Reading& reading : traced.readings) lay_out(reading, program, size);
  if (options.stack) traced.stack.emplace(*options.stack, traced.hook.is_user, size);

  const bpf::Mark done = program.mark();
  tracer.emit_filter(program, done);
  if (condition)
    TRY(emit_condition(
        program, *condition, [&](const Argument& term) { return read_term(traced, term); }, done));
  tracer.emit_reserve(program, size, done);
  emit_header(program, number);
  for (const Reading& reading : traced.readings) emit_reading(program, reading);
  if (traced.stack) traced.stack->emit(program);
  Tracer::emit_submit(program);
  program.place(done);
  program.leave();
  return program;
}

Result<void> attach_all(Workspace& workspace, Tracer& tracer, std::vector<TracedSite>& traced,
                        const std::optional<Condition>& condition, const TraceOptions& options, bool allow_missing) {
  std::vector<std::pair<const TracedSite*, bpf::SiteProgram>> programs;
  for (std::uint32_t number = 0; TracedSite & one : traced) {
    auto program = write_program(workspace, tracer, one, number++, condition, options);
    if (program) {
      programs.emplace_back(&one, std::move(*program));
      continue;
    }
    const Site site = to_public(one.site);
    const std::string why =
        fmt::format("The condition cannot be tested at {}+{}. {}", site.symbol, site.offset, program.error().message);
    const bool is_missing = program.error().code == ENODATA || program.error().code == ENOENT;
    if (!is_missing || !allow_missing || (number == traced.size() && programs.empty()))
      return fail(program.error().code, "{}{}", why,
                  is_missing && traced.size() > 1 ? "\n  --allow-missing leaves such sites out." : "");
    warn(workspace.options(), "{} That site is left out.", why);
  }
  for (std::size_t done = 0; const auto& [one, program] : programs) {
    TRY(tracer.attach(one->hook, program));
    progress(workspace.options(), "Attaching", ++done, programs.size());
  }
  return {};
}

}  // namespace

Result<TraceSummary> trace(Session& session, const std::vector<Request>& requests, const TraceScope& scope,
                           const std::function<void(const Hit&)>& on_hit, const TraceOptions& options,
                           const ProbeOptions& probe_options) {
  Workspace& workspace = session.workspace();
  const auto condition =
      options.condition.empty() ? std::nullopt : std::optional(TRY(parse_condition(options.condition)));
  TRY(bpf::check_support());
  std::vector<TracedSite> traced;
  for (const Request& request : requests) TRY(Planner(workspace, scope, probe_options).add(request, traced));

  std::optional<HitStacks> stacks;
  const std::unique_ptr<Tracer> tracer =
      TRY(Tracer::open(scope, workspace.options(), options.stack ? ring_for_stacks : ring_for_values));
  if (options.stack) stacks.emplace(TRY(HitStacks::open(workspace, *options.stack, scope.pid)));
  TRY(attach_all(workspace, *tracer, traced, condition, options, probe_options.allow_missing));

  const auto take = [&](Bytes record) {
    const TracedSite& one = traced.at(Cursor(record).read<RecordHeader>().site);
    Hit hit{one.event, task_of(record)};
    for (const Reading& reading : one.readings) hit.arguments.push_back(decode_value(reading, record));
    if (stacks) stacks->fill(hit, *one.stack, record, *one.resolver, one.hook.is_return ? nullptr : &one.site);
    on_hit(hit);
  };
  return tracer->run({.take = take, .on_empty = [&](std::uint64_t time_ns) {
                        if (stacks) stacks->catch_up(time_ns);
                      }});
}

}  // namespace probeline
