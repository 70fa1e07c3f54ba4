#include "resolve/sites.h"

#include "base/report.h"
#include "resolve/advice.h"
#include "resolve/entry_sites.h"
#include "resolve/line_sites.h"

namespace probeline {
namespace {

bool is_inlined(const ResolvedSite& site) {
  return site.scope != none && site.position.unit->scopes[site.scope].is_inlined();
}

Result<Sites> sites_by_line(OpenImage& image, const Spec& spec) {
  const Place& place = spec.place;
  const auto selections =
      TRY(place.function.empty() ? select_files(image, place.file)
                                 : select_functions(image, NamePattern(place.function), place.file));
  if (selections.empty()) return Sites();
  if (place.kind == Place::Kind::pattern) {
    Sites sites = TRY(pattern_sites(image, selections, place.pattern));
    if (sites.empty())
      return point_not_found(
          spec, "No line with code matches. A pattern covers the whole line; try one with * at both ends.");
    return sites;
  }
  Sites sites = line_sites(image, selections,
                           [&](const Unit&, SourceLine, std::uint32_t number) { return number == place.number; });
  if (sites.empty()) return point_not_found(spec, explain_missing_line(image, selections, place));
  return sites;
}

Result<Sites> sites_by_entry(OpenImage& image, const Spec& spec, bool no_inlines) {
  Sites sites = TRY(entry_sites(image, spec.place));
  // `f@V1` reads as a function in a file, but may be a version of a symbol.
  if (sites.empty() && !spec.place.file.empty()) {
    sites = TRY(entry_sites(image, {.function = fmt::format("{}@{}", spec.place.function, spec.place.file)}));
  }
  if (sites.empty() || !(spec.place.is_return || no_inlines)) return sites;

  std::vector<LinkAddress> inlined;
  std::vector<std::string> callers;
  for (const ResolvedSite& site : sites) {
    if (!site.is_entry || !is_inlined(site)) continue;
    inlined.push_back(site.address());
    callers.push_back(site.position.symbol_name);
  }
  sort_unique(inlined);
  sort_unique(callers);
  std::erase_if(sites, [](const ResolvedSite& site) { return site.is_entry && is_inlined(site); });
  if (sites.empty()) {
    return point_not_found(
        spec, fmt::format("{} is only ever inlined, so it has no {} of its own. It is inlined in {}.",
                          spec.place.function, spec.place.is_return ? "return" : "entry", list_some(callers, 5)));
  }
  if (spec.place.is_return && !inlined.empty()) {
    note(image.options(), "{} misses {}, in {}.", spec.place_text,
         counted(inlined.size(), "inlined copy", "inlined copies"), list_some(callers, 3));
  }
  return sites;
}

Result<Sites> sites_by_kind(OpenImage& image, const Spec& spec, const SiteFilter& filter) {
  switch (spec.place.kind) {
    case Place::Kind::entry:
      return sites_by_entry(image, spec, filter.no_inlines);
    case Place::Kind::offset:
      return offset_sites(image, spec.place);
    case Place::Kind::address:
      return Sites{TRY(address_site(image, LinkAddress{spec.place.number}))};
    case Place::Kind::marker:
      return fail(ErrorKind::invalid, "'{}' is an SDT marker, which has no source to look at.", spec.place_text,
                  Advice{"Probe it with", Control::add});
    default:
      return sites_by_line(image, spec);
  }
}

bool is_inside(const ResolvedSite& site, const NamePattern& name) {
  const Position& position = site.position;
  if (name.matches_plain(position.symbol_name) || name.matches_plain(symbol_stem(position.symbol_name))) return true;
  return site.scope != none && std::ranges::any_of(position.unit->chain_to(site.scope), [&](std::uint32_t scope) {
           return name.matches(*position.unit, position.unit->function_of(scope));
         });
}

Result<void> keep_inside(Sites& sites, const Spec& spec, const std::vector<std::string>& globs) {
  if (globs.empty()) return {};
  std::vector<std::string> hosts;
  for (const ResolvedSite& site : sites) hosts.push_back(site.position.symbol_name);
  sort_unique(hosts);
  std::erase_if(sites, [&](const ResolvedSite& site) { return !is_inside_any(site, globs); });
  if (!sites.empty()) return {};
  return point_not_found(
      spec, fmt::format("None of its sites is in {}. They are in {}.", join(globs, " or "), list_some(hosts, 8)));
}

}  // namespace

bool is_inside_any(const ResolvedSite& site, const std::vector<std::string>& globs) {
  return globs.empty() ||
         std::ranges::any_of(globs, [&](const std::string& glob) { return is_inside(site, NamePattern(glob)); });
}

Result<Sites> resolve_sites(OpenImage& image, const Spec& spec, const SiteFilter& filter) {
  Sites sites = TRY(sites_by_kind(image, spec, filter));
  if (sites.empty()) return explain_unknown_name(image, spec);
  TRY(keep_inside(sites, spec, filter.inside));

  // Of several rows of a line at one address, the first is where the line starts.
  std::ranges::stable_sort(sites, {}, [](const ResolvedSite& site) { return std::pair(site.address(), site.view); });
  sites.erase(
      std::unique(sites.begin(), sites.end(), [](const auto& a, const auto& b) { return a.address() == b.address(); }),
      sites.end());
  if (image.options().on_notice) note_surprises(image, spec, sites);
  return sites;
}

}  // namespace probeline
