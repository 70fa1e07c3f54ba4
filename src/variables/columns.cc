#include "variables/columns.h"

#include <set>

#include "resolve/advice.h"
#include "resolve/line_sites.h"

namespace probeline {
namespace {

constexpr std::size_t longest_name = 32;

Result<void> give_unique_names(std::vector<Column>& columns) {
  // The kernel keeps these for the fields that every event has.
  std::set<std::string> taken{"common_type", "common_flags", "common_preempt_count", "common_pid",
                              "common_tgid", "__probe_ip",   "__probe_ret_ip",       "__probe_func"};
  for (const Column& column : columns) {
    const std::string& name = column.argument.name;
    if (!name.empty() && (name.size() > longest_name || !taken.insert(name).second))
      return fail(ErrorKind::invalid,
                  "The argument name '{}' is used twice, reserved by the kernel, or over {} characters long.", name,
                  longest_name);
  }
  for (Column& column : columns) {
    Argument& argument = column.argument;
    if (!argument.name.empty() || argument.kind == Argument::Kind::raw) continue;
    const std::string wanted = default_name(argument);
    for (int number = 0; argument.name.empty() || !taken.insert(argument.name).second; ++number) {
      const std::string suffix = number == 0 ? "" : fmt::format("_{}", number);
      argument.name = wanted.substr(0, longest_name - suffix.size()) + suffix;
    }
  }
  return {};
}

void expand(std::vector<VariablesAt>& scopes, bool parameters_only, std::vector<Column>& columns) {
  const std::size_t first = columns.size();
  for (std::size_t index = 0; index < scopes.size(); ++index) {
    for (auto& [variable, fetch, is_global] : scopes[index].locals()) {
      if (parameters_only && !variable->is_parameter) continue;
      const std::string name(variable->name);
      if (!is_identifier(name)) continue;  // The compiler's own, such as `.omp_data`.
      auto column = std::find_if(columns.begin() + static_cast<std::ptrdiff_t>(first), columns.end(),
                                 [&](const Column& other) { return other.argument.variable == name; });
      if (column == columns.end()) {
        const Argument argument{.kind = Argument::Kind::variable,
                                .text = name,
                                .expression = name,
                                .variable = name,
                                .syntax = {.text = name}};
        column = columns.insert(
            column, {argument, true, {scopes.size(), fail(ErrorKind::optimized_out, "it is not in scope here")}});
      }
      column->fetches[index] = std::move(fetch);
    }
  }
}

Result<Column> resolve_named(std::vector<VariablesAt>& scopes, const Argument& argument) {
  Column column{argument};
  for (VariablesAt& scope : scopes) column.fetches.push_back(scope.fetch(argument));
  const auto is_found = [](const Result<Fetch>& fetch) { return fetch.has_value(); };
  if (std::ranges::none_of(column.fetches, is_found)) return fail(column.fetches.front().error());
  for (Result<Fetch>& fetch : column.fetches) {
    if (!fetch)
      fetch =
          fail(ErrorKind::optimized_out, "{}",
               fetch.error().kind == ErrorKind::not_found ? "there is no such variable" : "its type is another one");
  }
  return column;
}

/// The lines of the site's own copy of its function, at all of whose sites the argument can be recorded.
std::set<std::uint32_t> lines_with(OpenImage& image, const ResolvedSite& near, const Argument& argument,
                                   bool from_function, const Recordable& recordable) {
  std::set<std::uint32_t> good;
  std::set<std::uint32_t> bad;
  const Selection selection{near.position.unit, {near.position.unit->scopes[near.scope].function}};
  for (const ResolvedSite& site : probeable_line_sites(image, {selection})) {
    if (site.position.real != near.position.real) continue;
    const auto recorded = VariablesAt::open(image, site)
                              .and_then([&](VariablesAt scope) { return scope.fetch(argument); })
                              .and_then([&](const Fetch& fetch) { return recordable(site, fetch); });
    (recorded ? good : bad).insert(line_number_of(site, from_function));
  }
  for (const std::uint32_t line : bad) good.erase(line);
  return good;
}

}  // namespace

Result<std::vector<Column>> resolve_arguments(OpenImage& image, const Spec& spec, Sites& sites, Vantage vantage) {
  std::vector<VariablesAt> scopes;
  if (std::ranges::any_of(spec.arguments,
                          [](const Argument& argument) { return argument.kind != Argument::Kind::raw; })) {
    TRY(skip_prologues(image, spec, sites));
    for (const ResolvedSite& site : sites) scopes.push_back(TRY(VariablesAt::open(image, site, vantage)));
  }
  std::vector<Column> columns;
  for (const Argument& argument : spec.arguments) {
    if (argument.expression == "$retval" && !spec.place.is_return)
      return fail(ErrorKind::invalid, "$retval is there only at a return. Probe FUNC%return.");
    if (argument.kind == Argument::Kind::raw) {
      columns.push_back({argument});
    } else if (argument.kind == Argument::Kind::variable) {
      columns.push_back(TRY(resolve_named(scopes, argument)));
    } else {
      expand(scopes, argument.kind == Argument::Kind::parameters, columns);
    }
  }
  TRY(give_unique_names(columns));
  return columns;
}

Error describe_unavailable(OpenImage& image, const Spec& spec, const Sites& sites, const Column& column,
                           const Recordable& recordable) {
  std::map<std::string, std::vector<std::string>> places_by_reason;
  const ResolvedSite* first = nullptr;
  std::vector<Error> reasons;
  for (std::size_t index = 0; const ResolvedSite& site : sites) {
    const auto recorded = column.fetches[index++].and_then([&](const Fetch& fetch) { return recordable(site, fetch); });
    if (recorded) continue;
    if (first == nullptr) first = &site;
    if (!places_by_reason.contains(recorded.error().cause)) reasons.push_back(recorded.error());
    places_by_reason[recorded.error().cause].push_back(
        fmt::format("{}+{}", site.position.symbol_name, site.position.offset()));
  }
  const Argument& argument = column.argument;
  Error error = make_error(reasons.empty() ? Fault(ErrorKind::optimized_out) : Fault(reasons.front()),
                           "Failed to find the location of the '{}' variable at this address.", argument.variable);
  for (const Error& reason : reasons)
    add_advice(error, "{} at {}: {}.", argument.expression, list_some(places_by_reason[reason.cause], 4), reason);
  if (first != nullptr && first->scope != none && !spec.place.is_return && spec.place.kind != Place::Kind::tracepoint) {
    const bool from_function = !spec.place.function.empty() || spec.place.kind != Place::Kind::line;
    const Place near{.function = from_function ? first->function_name() : "",
                     .file = spec.place.file,
                     .number = first->position.unit->function_of(first->scope).owns(first->source)
                                   ? line_number_of(*first, from_function)
                                   : 0};
    const auto lines = lines_with(image, *first, argument, from_function, recordable);
    if (!lines.empty())
      add_advice(error, "In {} it is available at {}.", first->position.symbol_name, nearest_lines(lines, near));
  }
  return error;
}

}  // namespace probeline
