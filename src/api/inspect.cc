#include "probeline/inspect.h"

#include "session/target_sites.h"
#include "spec/filter.h"
#include "tracefs/arguments.h"
#include "variables/site_variables.h"

namespace probeline {
namespace {

/// What is not recordable itself may be in part: a structure in pieces, or what a computed pointer points to.
Result<void> check_recordable(const Fetch& fetch, const FetchSyntax& syntax, int depth = 0) {
  const auto whole = to_fetch_text(fetch, {}, syntax);
  if (whole) return {};
  const auto has_part = [&](const Fetch& part) { return depth < 2 && check_recordable(part, syntax, depth + 1); };
  const auto has_member = [&](const Member& member) { return has_part(member_of(fetch, member)); };
  if (fetch.type.is_pointer() && has_part(pointed_to(fetch, 0, false))) return {};
  if (fetch.type.kind() == Type::Kind::array && has_part(element_of(fetch, 0))) return {};
  if (fetch.storage.size() > 1 && std::ranges::any_of(fetch.type.members(), has_member)) return {};
  return fail(whole.error());
}

std::vector<OffsetRange> offsets_of(const Variable& variable, const ResolvedSite& site) {
  const Symbol& symbol = *site.position.symbol;
  std::vector<Range> ranges;
  for (const LiveRange& live : variable.locations().ranges) ranges.push_back({live.from.address, live.to.address});
  if (!variable.locations().is_list && !ranges.empty()) {
    const auto whole_scope = site.position.unit->ranges_of(site.scope);
    ranges.assign(whole_scope.begin(), whole_scope.end());
  }
  std::vector<OffsetRange> offsets;
  for (const Range& range : ranges) {
    if (!range.empty() && symbol.holds(range.low))
      offsets.push_back({range.low - symbol.address, range.high - symbol.address});
  }
  return offsets;
}

Result<SiteVariables> variables_of(const ArgumentContext& context, const ResolvedSite& site, const Filter& filter,
                                   bool externals) {
  VariablesAt scope = TRY(VariablesAt::open(context.image, site));
  const FetchSyntax syntax = context.syntax_at(site.position);
  SiteVariables listed{to_public(site)};
  const auto add = [&](const std::vector<VariablesAt::Visible>& variables) {
    for (const auto& [variable, fetch, is_global] : variables) {
      if (!filter.matches({variable->name})) continue;
      const auto recordable = check_recordable(fetch, syntax);
      listed.variables.push_back({std::string(variable->name), fetch.type.name(), recordable.has_value(), is_global,
                                  recordable ? "" : recordable.error().cause});
      if (!is_global) listed.variables.back().ranges = offsets_of(*variable, site);
    }
  };
  add(TRY(scope.all_locals()));
  if (externals) add(TRY(scope.file_scope()));
  return listed;
}

}  // namespace

Result<std::vector<SiteVariables>> list_variables(Session& session, const Target& target, std::string_view spec_text,
                                                  const VariableOptions& wanted, const ProbeOptions& options) {
  Workspace& workspace = workspace_of(session);
  const Spec spec = TRY(parse_spec(spec_text));
  const Filter filter = TRY(Filter::parse(wanted.filter));
  if (spec.place.is_return)
    return fail(ErrorKind::invalid, "At a return, a function's variables are gone. Only $retval is there.");
  TRY(check_function_count(workspace, target, spec, {options.inside}));
  auto found = resolve_in_target(workspace, target, spec, {options.inside, options.no_inlines},
                                 options.style == Style::perf ? Prober::rows_only : Prober::testing);
  if (!found && found.error().kind == ErrorKind::no_such_point)
    return fail(ErrorKind::not_found, "Failed to find the address of {}\n{}", spec.place_text, found.error());
  std::vector<SiteVariables> listed;
  for (auto& [image, sites] : TRY(std::move(found))) {
    TRY(skip_prologues(*image, spec, sites));
    const ArgumentContext context{workspace, *image, features_for(Tracefs(workspace.options().tracefs), Style::native)};
    for (const ResolvedSite& site : sites) listed.push_back(TRY(variables_of(context, site, filter, wanted.externals)));
  }
  return listed;
}

Result<std::vector<std::string>> list_functions(Session& session, const Target& target, std::string_view filter_text) {
  const Filter filter = TRY(Filter::parse(filter_text));
  std::vector<std::string> names;
  for (const OpenImage* image : TRY(workspace_of(session).images_of(target))) {
    for (const Symbol& symbol : image->symbols().all()) {
      if (!symbol.is_code() || symbol.size == 0 || (symbol.kind == Symbol::Kind::label && !symbol.has_stated_size))
        continue;
      if (const std::string name = image->shown_name(symbol); filter.matches({name}))
        names.push_back(quote_function(name));
    }
  }
  sort_unique(names);
  return names;
}

}  // namespace probeline
