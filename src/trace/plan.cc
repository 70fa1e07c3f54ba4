#include "trace/plan.h"

#include "base/report.h"
#include "resolve/points.h"
#include "session/live_sites.h"
#include "trace/hooks.h"
#include "trace/tally.h"
#include "trace/tracepoints.h"
#include "tracefs/event_names.h"
#include "variables/columns.h"

namespace probeline {
namespace {

Point point_for(const Place& place, const ResolvedSite& site) {
  if (place.kind == Place::Kind::line || place.kind == Place::Kind::pattern) return line_point_of(site);
  if (place.kind != Place::Kind::entry || site.scope == site.position.real) return point_of(site.position);
  return {.function = site.function_name(), .symbol = site.position.symbol_name, .offset = site.position.offset()};
}

void note_shared_events(std::vector<TracedSite>& traced) {
  std::map<std::string, std::set<std::string>> points;
  for (const TracedSite& one : traced) points[one.event].insert(to_string(one.point));
  for (TracedSite& one : traced) one.shares_event = points[one.event].size() > 1;
}

Result<Reading> read_raw(const TracedSite& traced, const Argument& argument) {
  Reading reading = TRY(plan_raw_reading(*traced.image, traced.site, argument));
  if (traced.is_tracepoint() && registers_in(reading.expression) != 0)
    return fail(ErrorKind::invalid, "A tracepoint has no registers, so it cannot read '{}'. Name its argument.",
                argument.text);
  return reading;
}

class Planner {
 public:
  Planner(Workspace& workspace, const TraceScope& scope, const ProbeOptions& options)
      : workspace_(workspace), scope_(scope), options_(options) {}

  Result<void> add(const ParsedRequest& request, std::vector<TracedSite>& traced) {
    Spec spec = request.spec;
    for (Argument& argument : spec.arguments) {
      if (argument.kind == Argument::Kind::raw && argument.name.empty() && is_identifier(default_name(argument)))
        argument.name = default_name(argument);
    }
    if (spec.place.kind == Place::Kind::marker) return add_markers(request.target, spec, traced);
    if (spec.place.kind == Place::Kind::tracepoint) return add_tracepoint(request.target, spec, traced);
    for (auto& [image, sites] : TRY(probeable_live_sites(workspace_, request.target, spec, scope_, options_)))
      TRY(add_sites(*image, spec, sites, traced));
    return {};
  }

 private:
  Result<void> add_markers(const Target& target, const Spec& spec, std::vector<TracedSite>& traced) {
    for (const auto& [image, marker] : TRY(find_markers(workspace_, target, spec))) {
      Spec filled = spec;
      if (filled.event.empty()) filled.event = marker.name;
      Sites sites{marker.site};
      TRY(add_sites(*image, filled, sites, traced));
      traced.back().hook.semaphore = marker.semaphore.value_or(FileOffset{}).value;
      for (std::size_t index = 0; spec.arguments.empty() && index < marker.operands.size(); ++index) {
        Reading& reading = traced.back().readings.emplace_back(plan_marker_operand(marker.operands[index], *image));
        if (const auto readable = availability(reading); !readable)
          note(image->options(), "arg{} of {} is unavailable: {}.", index + 1, marker.name, readable.error());
        reading.name = fmt::format("arg{}", index + 1);
      }
    }
    return {};
  }

  Result<void> add_tracepoint(const Target& target, Spec spec, std::vector<TracedSite>& traced) {
    auto [image, sites] = TRY(find_tracepoint(workspace_, target, spec, scope_));
    if (spec.event.empty()) spec.event = spec.place.function;
    if (spec.arguments.empty()) spec.arguments = {TRY(parse_argument("$params"))};
    TRY(add_sites(*image, spec, sites, traced));
    traced.back().hook = {.name = spec.place.function};
    traced.back().point = {.symbol = spec.place_text};
    return {};
  }

  Result<void> add_sites(OpenImage& image, const Spec& spec, Sites& sites, std::vector<TracedSite>& traced) {
    const Vantage vantage = spec.place.kind == Place::Kind::tracepoint ? Vantage::tracepoint
                            : spec.place.is_return                     ? Vantage::function_return
                                                                       : Vantage::site_and_entry;
    const std::vector<Column> columns = TRY(resolve_arguments(image, spec, sites, vantage));
    const std::size_t first = traced.size();
    for (const ResolvedSite& site : sites) {
      traced.push_back({wanted_event_name(spec, site, Style::native), &image, site,
                        TRY(hook_at(image, site.position, spec.place.is_return)), point_for(spec.place, site)});
      traced.back().vantage = vantage;
    }
    for (const Column& column : columns) TRY(add_column(spec, sites, column, std::span(traced).subspan(first)));
    return {};
  }

  Result<void> add_column(const Spec& spec, const Sites& sites, const Column& column, std::span<TracedSite> traced) {
    OpenImage& image = *traced.front().image;
    const Argument& argument = column.argument;
    std::size_t available = 0;
    for (std::size_t index = 0; index < sites.size(); ++index) {
      Reading reading = argument.kind == Argument::Kind::raw ? TRY(read_raw(traced[index], argument))
                        : column.fetches[index] ? TRY(plan_reading(*column.fetches[index], argument, &image))
                                                : missing_reading(argument.name, column.fetches[index].error());
      if (availability(reading)) ++available;
      traced[index].readings.push_back(std::move(reading));
    }
    if (available == sites.size() || column.is_implied) return {};
    if (argument.kind == Argument::Kind::raw) {
      if (available == 0)
        warn(image.options(), "{} is unavailable: {}.", argument.text,
             availability(traced.front().readings.back()).error());
      return {};
    }
    // The hits say <optimized out>, which is true. This says where to look instead.
    const Recordable readable = [&](const ResolvedSite& /*site*/, const Fetch& fetch) {
      return plan_reading(fetch, argument).and_then(availability);
    };
    note(image.options(), "{}", describe_unavailable(image, spec, sites, column, readable));
    return {};
  }

  Workspace& workspace_;
  const TraceScope& scope_;
  const ProbeOptions& options_;
};

}  // namespace

Result<std::vector<ParsedRequest>> parse_requests(const std::vector<Request>& requests) {
  std::vector<ParsedRequest> parsed;
  for (const Request& request : requests)
    parsed.push_back({request.target, TRY(parse_spec(request.spec, Dialect::live))});
  return parsed;
}

Result<std::vector<TracedSite>> plan_trace(Workspace& workspace, const std::vector<ParsedRequest>& requests,
                                           const TraceScope& scope, const ProbeOptions& options) {
  std::vector<TracedSite> traced;
  for (const ParsedRequest& request : requests) TRY(Planner(workspace, scope, options).add(request, traced));
  note_shared_events(traced);
  return traced;
}

Result<Reading> read_term(const TracedSite& traced, const Argument& term) {
  const auto named = std::ranges::find(traced.readings, term.expression, &Reading::name);
  if (named != traced.readings.end()) {
    const bool is_text = named->shape == Reading::Shape::text;
    if (term.type.empty() || (term.type == "string" && is_text && !named->extent.length)) return *named;
    // A system call's arguments are no variables of its entry.
    if (term.type == "string" && named->expression && named->type.is_pointer() && leads_to_characters(named->type))
      return plan_cast(named->expression, term.type);
  }
  if (term.expression == "retval" || term.expression == "$retval") {
    if (!traced.hook.is_return)
      return fail(ErrorKind::invalid, "$retval is there only at a return. Probe FUNC%return.");
    return plan_raw_reading(*traced.image, traced.site, {.expression = "$retval", .type = term.type});
  }
  if (term.kind == Argument::Kind::raw) return read_raw(traced, term);
  if (traced.hook.is_return && is_key_of_task(term.text))
    return fail(ErrorKind::not_found, "At a return, {} is the task's, unless the spec has a parameter of that name.",
                term.text);
  return plan_reading(TRY(TRY(VariablesAt::open(*traced.image, traced.site, traced.vantage)).fetch(term)), term,
                      traced.image);
}

}  // namespace probeline
