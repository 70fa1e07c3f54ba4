#include "session/target_sites.h"

#include "base/report.h"
#include "resolve/advice.h"
#include "resolve/frames.h"
#include "resolve/line_sites.h"
#include "resolve/selection.h"
#include "session/numbers.h"

namespace probeline {
namespace {

/// Unlike place_number, a spec counts a program's bytes in its file, as perf does.
Result<ImageAddress> place_address(Workspace& workspace, const Target& target, std::uint64_t number) {
  const ImageAddress placed = TRY(place_number(workspace, target, number));
  const Image& image = *placed.image;
  if (image.is_in_kernel() || takes_runtime_addresses(workspace, target)) return placed;
  const auto address = image.from_file_offset({number});
  if (!address)
    return fail(ErrorKind::invalid, "The offset {:#x} is outside the loaded parts of {}.", number, image.name);
  return ImageAddress{placed.image, *address};
}

std::optional<Refusal> refusal_of(OpenImage& image, const ResolvedSite& site) {
  const bool may_be_long_call = image.is_in_kernel() && image.debug && !image.binary &&
                                image.arch->kernel.emulated_call_size != 0 && !site.position.is_at_entry();
  return may_be_long_call ? Refusal::no_code : image.refusals().at(site.address());
}

bool has_safe_site(const ImageSites& found) {
  return std::ranges::any_of(found.sites, [&](const ResolvedSite& site) { return !refusal_of(*found.image, site); });
}

void skip_refused(OpenImage& image, const Spec& spec, Sites& sites, std::vector<SkippedSite>& skipped, bool force) {
  std::map<Refusal, std::vector<std::string>> places;
  const std::size_t total = sites.size();
  std::erase_if(sites, [&](const ResolvedSite& site) {
    const auto refusal = refusal_of(image, site);
    if (!refusal) return false;
    if (force && can_be_forced(*refusal)) {
      image.warn_once(make_error(ErrorKind::unsupported, "Warning: {} is probed at a risk ({}: {}).", spec.place_text,
                                 name_of(*refusal), explain(*refusal)));
      return false;
    }
    skipped.push_back({&image, site, *refusal});
    const std::uint64_t offset = site.position.offset();
    places[*refusal].push_back(site.position.symbol_name +
                               (covers_function(*refusal) ? "" : fmt::format("+{}", offset)));
    return true;
  });
  for (auto& [refusal, names] : places) {
    const std::size_t count = names.size();
    sort_unique(names);
    const std::string sentence = fmt::format("Skipped {} of {} of {} ({}: {}): {}.", count, counted(total, "site"),
                                             spec.place_text, name_of(refusal), explain(refusal), list_some(names, 3));
    // perf has a sentence for two of the reasons, which scripts look for.
    if (refusal == Refusal::blacklisted || refusal == Refusal::outside_text) {
      warn(image.options(), "{} is {}, skip it.", names.front(),
           refusal == Refusal::blacklisted ? "blacklisted function" : "out of .text", advice("{}", sentence));
    } else {
      warn(image.options(), "{}", sentence);
    }
  }
}

Failure nothing_left(OpenImage& image, const Spec& spec, const std::vector<SkippedSite>& skipped) {
  const Place& place = spec.place;
  std::set<std::uint32_t> lines;
  if (place.kind == Place::Kind::line) {
    const auto selections = place.function.empty() ? select_files(image, place.file)
                                                   : select_functions(image, NamePattern(place.function), place.file);
    for (const ResolvedSite& site : probeable_line_sites(image, selections.value_or(std::vector<Selection>()))) {
      lines.insert(line_number_of(site, !place.function.empty()));
    }
  }
  const Refusal refusal = skipped.front().refusal;
  std::string way_out =
      covers_function(refusal) ? "Probe the line of its caller instead." : "Try an instruction next to it.";
  if (!lines.empty()) way_out = fmt::format("The nearest lines that can be probed: {}.", nearest_lines(lines, place));
  if (can_be_forced(refusal)) {
    const Error other_way =
        refusal == Refusal::no_code ? why_no_code(image) : make_error(ErrorKind::all_sites_refused, "{}", way_out);
    return fail(ErrorKind::all_sites_refused, "{} has no site where a probe is known to be harmless. {}",
                spec.place_text, other_way, Advice{"Take the risk with", Control::force});
  }
  return point_not_found(spec, advice("The kernel would refuse all its sites. {}", way_out),
                         refusal > Refusal::blacklisted ? ErrorKind::all_sites_refused : ErrorKind::no_such_point);
}

/// Only DWARF knows of inlined copies and of lines.
void warn_of_unsearched_images(Workspace& workspace, const Spec& spec, const std::vector<ImageSites>& found) {
  const auto is_symbol = [&](const ImageSites& one) {
    return std::ranges::any_of(one.sites, [](const ResolvedSite& site) { return site.scope == site.position.real; });
  };
  if (found.front().image->kind != Image::Kind::module || std::ranges::any_of(found, is_symbol)) return;
  const auto lacks_dwarf = [&](const Target& target) {
    const auto image = workspace.open(target, Download::no);
    return !image || !(*image)->debug;
  };
  std::vector<std::string> unsearched;
  if (lacks_dwarf({})) unsearched.emplace_back("the kernel");
  for (const std::string& module : workspace.kernel().loaded_modules()) {
    if (lacks_dwarf({Target::Kind::module, module})) unsearched.push_back(module);
  }
  if (!unsearched.empty())
    warn(workspace.options(),
         "{} was found only inlined in modules. Its copies in {} are missed, for lack of debug information.",
         spec.place_text, list_some(unsearched, 4));
}

}  // namespace

bool is_function_with_dots(Workspace& workspace, const Target& target, const std::string& name) {
  const bool is_program = target.kind == Target::Kind::program || target.kind == Target::Kind::process;
  const auto image = is_program && !name.empty() ? workspace.open(target) : fail(Error());
  return image && (*image)->symbols().address_of(name).has_value() && !has_name(**image, "", name);
}

Result<std::vector<ImageSites>> resolve_in_target(Workspace& workspace, const Target& target, const Spec& spec,
                                                  const SiteFilter& filter, Prober prober) {
  const Place& place = spec.place;
  if (place.function.empty() && is_function_with_dots(workspace, target, place.file)) {
    Spec of_function = spec;
    std::swap(of_function.place.function, of_function.place.file);
    return resolve_in_target(workspace, target, of_function, filter, prober);
  }
  if (place.kind == Place::Kind::address) {
    const auto [image, address] = TRY(place_address(workspace, target, place.number));
    Spec linked = spec;
    linked.place.number = address.value;
    return std::vector{ImageSites{image, TRY(resolve_sites(*image, linked, filter))}};
  }
  const bool names_module = !place.module.empty() && target.kind == Target::Kind::kernel;
  std::vector<ImageSites> found;
  std::optional<Error> first_error;
  for (OpenImage* image : TRY(workspace.images_with(names_module ? Target{Target::Kind::module, place.module} : target,
                                                    place.function, place.file))) {
    auto sites = resolve_statement_sites(*image, spec, filter, prober);
    if (sites) found.push_back({image, std::move(*sites)});
    if (!sites && !first_error) first_error = sites.error();
  }
  if (found.empty()) {
    if (target.kind == Target::Kind::process && target.name.empty() && first_error->kind == ErrorKind::no_such_point)
      add_advice(*first_error, "The other images of process {} were searched too.", target.pid);
    return fail(*first_error);
  }
  if (target.kind == Target::Kind::kernel && !names_module) warn_of_unsearched_images(workspace, spec, found);
  // Some library of a process may have a function of the same name.
  const auto lacks_dwarf = [](const ImageSites& one) { return !one.image->debug && !one.image->btf(); };
  const bool needs_dwarf = std::ranges::any_of(
      spec.arguments, [](const Argument& argument) { return argument.kind != Argument::Kind::raw; });
  if (needs_dwarf && !std::ranges::all_of(found, lacks_dwarf)) {
    std::erase_if(found, [&](const ImageSites& one) {
      if (lacks_dwarf(one))
        warn(workspace.options(), "The {} of {} is left out: it has no debug information.", spec.place_text,
             one.image->name);
      return lacks_dwarf(one);
    });
  }
  return found;
}

Result<std::vector<std::pair<OpenImage*, Marker>>> find_markers(Workspace& workspace, const Target& target,
                                                                const Spec& spec) {
  const Place& place = spec.place;
  if (place.file.empty() && (target.kind == Target::Kind::kernel || target.kind == Target::Kind::module))
    return fail(ErrorKind::not_found, "'{}' is no cached event.", spec.place_text,
                Advice{"If it is an SDT marker, name its program with", Control::program});
  const std::vector<OpenImage*> images =
      TRY(workspace.images_of(place.file.empty() ? target : Target{Target::Kind::program, place.file, target.pid}));
  std::vector<std::pair<OpenImage*, Marker>> found;
  std::vector<std::string> others;
  for (OpenImage* image : images) {
    for (Marker& marker : TRY(markers_matching(*image, place))) found.emplace_back(image, std::move(marker));
  }
  if (!found.empty()) return found;
  for (OpenImage* image : images) {
    for (const Marker& marker : TRY(markers_matching(*image, {.function = "*", .provider = "*"})))
      others.push_back(fmt::format("%{}:{}", marker.provider, marker.name));
  }
  sort_unique(others);
  return fail(ErrorKind::not_found, "No marker matches '{}'. {}", spec.place_text,
              others.empty() ? "The target has none." : fmt::format("The target has {}.", list_some(others, 12)));
}

Result<void> keep_probeable(const Spec& spec, std::vector<ImageSites>& found, std::vector<SkippedSite>& skipped,
                            bool force) {
  OpenImage& first = *found.front().image;
  // Scripts pass `force` for the sake of names, so it adds no risk to a spec that works without it.
  const bool takes_risk = force && std::ranges::none_of(found, has_safe_site);
  for (auto& [image, sites] : found) skip_refused(*image, spec, sites, skipped, takes_risk);
  std::erase_if(found, [](const ImageSites& one) { return one.sites.empty(); });
  return found.empty() ? nothing_left(first, spec, skipped) : Result<void>();
}

Result<void> check_site_count(const Spec& spec, const std::vector<ImageSites>& found, std::size_t allowed) {
  std::size_t count = 0;
  for (const ImageSites& one : found) count += one.sites.size();
  if (count <= allowed) return {};
  return fail(
      ErrorKind::too_many, "Too many( > {}) probe point found.", allowed,
      Advice{compose("{} has {} sites. Pick some with @FILE or", spec.place_text, count), Control::inside, "FUNC"},
      Advice{"Or allow all with", Control::max_probes, std::to_string(count)});
}

Result<void> check_function_count(Workspace& workspace, const Target& target, const Spec& spec,
                                  const SiteFilter& filter) {
  constexpr std::size_t most_functions = 2000;
  const NamePattern name(spec.place.function);
  if (!name.is_glob() || !spec.place.file.empty() || !spec.place.module.empty() || !filter.inside.empty()) return {};
  std::size_t count = 0;
  for (const OpenImage* image : TRY(workspace.images_of(target)))
    count += select_symbols(*image, name, Clones::no).size();
  if (count <= most_functions) return {};
  return fail(ErrorKind::too_many, "'{}' matches {} functions, and at most {} are shown at once.", spec.place_text,
              count, most_functions, advice("Narrow the pattern, or add @FILE."));
}

Site to_public(const ResolvedSite& site) {
  const Position& position = site.position;
  return {position.address, position.symbol_name, position.offset(), frames_from(position, site.scope, site.source)};
}

}  // namespace probeline
