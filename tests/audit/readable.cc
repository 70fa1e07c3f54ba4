// How many of the variables in scope a live trace can read, with and without the values that it catches at the entry.
#include <fmt/format.h>

#include <random>

#include "library_checks.h"
#include "resolve/line_sites.h"
#include "session/workspace.h"
#include "values/reading.h"
#include "variables/site_variables.h"

namespace probeline::checks {
namespace {

struct Shares {
  std::size_t all = 0, at_site = 0, with_entry = 0;

  void print(std::string_view what) const {
    const auto percent = [](std::size_t part, std::size_t whole) {
      return 100.0 * static_cast<double>(part) / static_cast<double>(whole);
    };
    fmt::print(
        "{}: {} in scope, {:.1f}% readable at the site, {:.1f}% with entry values, which is {:.1f}% of the missing\n",
        what, all, percent(at_site, all), percent(with_entry, all), percent(with_entry - at_site, all - at_site));
  }
};

/// One of the probeable sites of the function, inlined or not, that a seeded address is in.
std::optional<ResolvedSite> draw_site(OpenImage& image, std::mt19937_64& random) {
  const LinkAddress start = image.symbols().address_of("_stext").value(),
                    end = image.symbols().address_of("_etext").value();
  const auto position = image.locate(start + random() % (end - start));
  if (!position || position->real == none) return std::nullopt;
  const Unit& unit = *position->unit;
  Sites sites = probeable_line_sites(
      image, {{position->unit, {unit.scopes[unit.innermost_at(position->real, position->address)].function}}});
  std::erase_if(sites, [&](const ResolvedSite& site) { return site.position.symbol != position->symbol; });
  return sites.empty() ? std::nullopt : std::optional(sites[random() % sites.size()]);
}

}  // namespace

bool count_readable(const std::string& vmlinux, std::size_t sites) {
  Workspace workspace({.vmlinux = vmlinux});
  OpenImage& image = *workspace.open({}).value();
  std::mt19937_64 random(sites);
  Shares own_parameters, parameters, variables;
  while (sites != 0) {
    const auto site = draw_site(image, random);
    if (!site) continue;
    --sites;
    const auto before = VariablesAt::open(image, *site).value().locals();
    const auto after = VariablesAt::open(image, *site, Vantage::site_and_entry).value().locals();
    const auto is_readable = [](const VariablesAt::Visible& one) {
      return plan_reading(one.fetch, {}).and_then(availability) ? 1U : 0U;
    };
    for (std::size_t index = 0; index < before.size(); ++index) {
      const bool is_parameter = before[index].variable->is_parameter;
      for (Shares* shares : {&variables, is_parameter ? &parameters : nullptr,
                             is_parameter && site->scope == site->position.real ? &own_parameters : nullptr}) {
        if (shares != nullptr)
          *shares = {shares->all + 1, shares->at_site + is_readable(before[index]),
                     shares->with_entry + is_readable(after[index])};
      }
    }
  }
  variables.print("variables");
  parameters.print("parameters");
  own_parameters.print("parameters of functions that are not inlined");
  return 2 * (parameters.with_entry - parameters.at_site) >= parameters.all - parameters.at_site;
}

}  // namespace probeline::checks
