#include "session/live_sites.h"

#include "base/report.h"
#include "resolve/selection.h"
#include "statements/executions.h"

namespace probeline {
namespace {

Result<void> check_is_running(Kernel& kernel, const Image& image) {
  if (image.arch != &host_arch())
    return fail(ErrorKind::invalid, "{} is for {}, which this machine is not.", image.name, image.arch->name);
  TRY(kernel.require_same_build(image));
  if (image.kind != Image::Kind::module || kernel.is_loaded(image)) return {};
  if (is_module_in_sysfs(image.name))
    return fail(ErrorKind::no_data,
                "The build-id of the loaded module {} cannot be read, so its file may be another build's.", image.name);
  return fail(ErrorKind::not_found, "The module {} is not loaded.", image.name,
              Advice{"Load it first, or let a probe wait for it with", Control::add});
}

Result<Spec> parse_function(const std::string& text) {
  Spec spec = TRY(parse_spec(text));
  if (spec.place.kind != Place::Kind::entry || spec.place.is_return || !spec.arguments.empty())
    return fail(ErrorKind::invalid, "'{}' is not a whole function: FUNC or FUNC@FILE.", text);
  return spec;
}

/// Modules are searched only for what the kernel lacks, but they inline the functions of its headers too.
bool is_from_kernel_header(const Image& image, const ResolvedSite& site) {
  const Unit* unit = site.position.unit.get();
  // Modules call a global function, such as those that a tracepoint's header defines.
  if (site.scope == none || (site.scope == site.position.real && site.position.symbol->is_global)) return false;
  return image.kind == Image::Kind::kernel &&
         unit->path(unit->function_of(site.scope).declaration.file).ends_with(".h");
}

bool may_be_in_modules(Workspace& workspace, const ImageSites& found) {
  return std::ranges::any_of(found.sites,
                             [&](const ResolvedSite& site) { return is_from_kernel_header(*found.image, site); }) &&
         !workspace.kernel().loaded_modules().empty();
}

/// What is outside the kernel's text ran at boot, and never runs again.
bool hides_runs(std::optional<Refusal> refusal) { return refusal && refusal != Refusal::outside_text; }

void note_copies_in_modules(Workspace& workspace, const Spec& spec, const std::vector<ImageSites>& found) {
  if (spec.place.kind != Place::Kind::address && may_be_in_modules(workspace, found.front()))
    note(workspace.options(), "{} is in a header. Any copies that modules have of it are missed.", spec.place_text,
         Advice{"Trace those with", Control::module, "MODULE"});
}

Target live_target(Workspace& workspace, const Target& target, const Spec& spec, const TraceScope& scope) {
  const auto has_it = [&](const Target& candidate) {
    const auto images = workspace.images_with(candidate, spec.place.function, spec.place.file);
    return images && has_name(*images->front(), spec.place.function, spec.place.file);
  };
  const Target other = target.kind == Target::Kind::kernel ? Target{Target::Kind::process, "", scope.pid} : Target{};
  const bool may_be_either = scope.pid != 0 && target.name.empty() && spec.place.kind != Place::Kind::address;
  return may_be_either && !has_it(target) && has_it(other) ? other : target;
}

/// Each function takes a probe at least. That is known long before their branches are.
Result<void> check_host_count(const Spec& spec, std::size_t functions, const ProbeOptions& options) {
  const std::size_t allowed = options.max_probes * probes_per_allowed_site;
  if (functions <= allowed) return {};
  return fail(ErrorKind::too_many, "{} has code in {} functions or more, which takes over {} probes.", spec.place_text,
              functions, allowed, Advice{"Narrow it down, as with @FILE or", Control::inside, "FUNC"},
              Advice{"Or allow more with", Control::max_probes, "N"});
}

/// It goes by the symbols alone, since a wide pattern would have all the debug information read.
Result<void> check_pattern_width(Workspace& workspace, const Target& target, const Spec& spec,
                                 const ProbeOptions& options) {
  const NamePattern name(spec.place.function);
  if (!name.is_glob() || !spec.place.file.empty() || !spec.place.module.empty() || !options.inside.empty()) return {};
  std::size_t functions = 0;
  for (OpenImage* image : TRY(workspace.images_of(target))) {
    for (const Symbol* symbol : select_symbols(*image, name, Clones::yes))
      functions += image->debug && !image->refusals().at(symbol->address) ? 1U : 0U;
  }
  return check_host_count(spec, functions, options);
}

std::size_t count_hosts(const std::vector<ImageSites>& found) {
  std::set<const Symbol*> hosts;
  for (const auto& [image, sites] : found) {
    for (const ResolvedSite& site : sites) {
      if (site.scope != none && !image->refusals().at(site.address())) hosts.insert(site.position.symbol);
    }
  }
  return hosts.size();
}

}  // namespace

Result<std::vector<ImageSites>> resolve_live(Workspace& workspace, const Target& target, const Spec& spec,
                                             const TraceScope& scope, const SiteFilter& filter) {
  auto found =
      TRY(resolve_in_target(workspace, live_target(workspace, target, spec, scope), spec, filter, Prober::testing));
  for (const ImageSites& one : found) TRY(check_is_running(workspace.kernel(), *one.image));
  if (target.kind == Target::Kind::kernel && spec.place.module.empty()) note_copies_in_modules(workspace, spec, found);
  return found;
}

Result<std::vector<ImageSites>> probeable_live_sites(Workspace& workspace, const Target& target, const Spec& spec,
                                                     const TraceScope& scope, const ProbeOptions& options,
                                                     bool* is_partial) {
  auto found = TRY(resolve_live(workspace, target, spec, scope, {options.inside, options.no_inlines}));
  std::vector<SkippedSite> skipped;
  TRY(keep_probeable(spec, found, skipped, options.force));
  if (is_partial != nullptr)
    *is_partial =
        std::ranges::any_of(skipped, hides_runs, &SkippedSite::refusal) || may_be_in_modules(workspace, found.front());
  if (spec.place.kind == Place::Kind::line || spec.place.kind == Place::Kind::pattern) {
    for (auto& [image, sites] : found) keep_one_site_per_execution(*image, sites);
  }
  TRY(check_site_count(spec, found, options.max_probes));
  return found;
}

Result<std::vector<ImageSites>> whole_functions(Workspace& workspace, const Request& request, const TraceScope& scope,
                                                const ProbeOptions& options, bool* is_partial) {
  const Spec spec = TRY(parse_function(request.spec));
  auto found = TRY(resolve_live(workspace, request.target, spec, scope, {options.inside}));
  std::vector<std::string> callers;
  std::string obstacle = "it is only ever inlined, so it has no return of its own";
  bool lacks_copies = may_be_in_modules(workspace, found.front());
  for (ImageSites& image : found) {
    std::erase_if(image.sites, [&](const ResolvedSite& site) {
      const Position& position = site.position;
      const auto refusal = image.image->refusals().at(position.symbol->address);
      const bool is_inlined = site.scope != position.real;
      if (is_inlined && !refusal) callers.emplace_back(symbol_stem(position.symbol_name));
      if (!is_inlined && refusal)
        obstacle = fmt::format("the kernel refuses probes in it ({}: {})", name_of(*refusal), explain(*refusal));
      // Only the debug information tells of inlined copies.
      lacks_copies |= hides_runs(refusal) || (is_inlined && !refusal) || site.scope == none;
      return is_inlined || refusal;
    });
  }
  sort_unique(callers);
  std::erase_if(found, [](const ImageSites& one) { return one.sites.empty(); });
  if (found.empty()) {
    return fail(
        ErrorKind::invalid, "Calls of {} cannot be followed: {}.", spec.place_text, obstacle,
        callers.empty() ? advice("Try its caller.") : advice("It is inlined in {}; try that.", list_some(callers, 5)));
  }
  TRY(check_site_count(spec, found, options.max_probes));
  if (is_partial != nullptr) *is_partial = lacks_copies;
  if (!callers.empty())
    note(workspace.options(), "The copies of {} that are inlined in {} are missed.", spec.place_text,
         list_some(callers, 3));
  return found;
}

Result<std::vector<SourceFunction>> live_source_functions(Workspace& workspace, const Request& request,
                                                          const TraceScope& scope, const ProbeOptions& options,
                                                          MappedFunctions& functions) {
  const Spec spec = TRY(parse_function(request.spec));
  std::vector<SourceFunction> found;
  std::vector<std::string> refused;
  std::set<std::string> partial;
  TRY(check_pattern_width(workspace, live_target(workspace, request.target, spec, scope), spec, options));
  const auto resolved = TRY(resolve_live(workspace, request.target, spec, scope, {options.inside, options.no_inlines}));
  TRY(check_host_count(spec, count_hosts(resolved), options));
  const bool has_modules = !workspace.kernel().loaded_modules().empty();
  for (const ImageSites& one : resolved) {
    OpenImage& image = *one.image;
    const auto keeps = [&](const ResolvedSite& copy) {
      if (!is_inside_any(copy, options.inside) || (options.no_inlines && copy.scope != copy.position.real))
        return false;
      const auto refusal = image.refusals().at(copy.position.symbol->address);
      if (refusal && covers_function(*refusal))
        refused.push_back(fmt::format("{} ({})", copy.position.symbol_name, name_of(*refusal)));
      if ((hides_runs(refusal) && covers_function(*refusal)) || (has_modules && is_from_kernel_header(image, copy)))
        partial.insert(copy.function_name());
      return !refusal || !covers_function(*refusal);
    };
    const auto selections = TRY(select_functions(image, NamePattern(spec.place.function), spec.place.file));
    std::ranges::move(find_source_functions(image, selections, functions, keeps), std::back_inserter(found));
  }
  for (SourceFunction& function : found) function.lacks_copies = partial.contains(function.name);
  sort_unique(refused);
  if (found.empty() && refused.empty())
    return fail(ErrorKind::no_data, "The debug information has no lines for {}.", spec.place_text);
  if (found.empty())
    return fail(ErrorKind::all_sites_refused, "The kernel refuses probes in {}.", list_some(refused, 4),
                advice("Try its caller."));
  if (!refused.empty())
    warn(workspace.options(), "The code of {} in {} is left out: the kernel refuses probes there.", spec.place_text,
         list_some(refused, 4));
  return found;
}

Result<void> check_probe_count(std::string_view subject, std::size_t probes, const ProbeOptions& options) {
  if (probes <= options.max_probes * probes_per_allowed_site) return {};
  return fail(ErrorKind::too_many, "{} takes {} probes.", subject, probes,
              advice("Narrow it down, as to one function or to FILE:FIRST-LAST."),
              Advice{"Allow that with", Control::max_probes, std::to_string(probes / probes_per_allowed_site + 1)});
}

}  // namespace probeline
