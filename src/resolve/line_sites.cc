#include "resolve/line_sites.h"

#include <set>

#include "resolve/entry_sites.h"
#include "resolve/line_scopes.h"
#include "resolve/source_lines.h"

namespace probeline {
namespace {

constexpr Range everywhere{{0}, {UINT64_MAX}};

std::pair<std::string_view, std::uint32_t> line_key(const ResolvedSite& site) {
  const Unit& unit = *site.position.unit;
  return {unit.full_path(site.source.file), site.source.line};
}

std::string without_spaces(std::string_view text) {
  std::string packed(text);
  std::erase_if(packed, is_space);
  return packed;
}

}  // namespace

Sites line_sites(const OpenImage& image, const std::vector<Selection>& selections, const LineFilter& passes) {
  Sites sites;
  Sites declared;
  for (const Selection& selection : selections) {
    const Unit& unit = *selection.unit;
    const auto collect = [&](std::uint32_t function, const LineTest& test) {
      for (const LineStart& start : line_starts(unit, everywhere, function, test)) {
        auto position = image.locate_in(selection.unit, start.address);
        // The last row of a function that does not return can lie in the padding before the next.
        if (position && position->unit) sites.push_back({std::move(*position), start.scope, start.source, start.view});
      }
      for (std::uint32_t index = 0; index < unit.functions.size(); ++index) {
        const SourceLine declaration = unit.functions[index].declaration;
        if ((function != none && function != index) || declaration.line == 0 || !test(declaration)) continue;
        std::ranges::move(entries_of(image, selection, index), std::back_inserter(declared));
      }
    };
    for (const std::uint32_t function : selection.functions) {
      const std::uint32_t first = unit.functions[function].declaration.line;
      collect(function, [&](SourceLine source) { return passes(unit, source, source.line - first); });
    }
    for (const std::uint32_t file : selection.files) {
      collect(none, [&](SourceLine source) { return source.file == file && passes(unit, source, source.line); });
    }
  }
  // A declaration with its `{` on the next line has no row. It stands for the entry, as `f:0` does.
  std::set<std::pair<std::string_view, std::uint32_t>> lines_with_sites;
  for (const ResolvedSite& site : sites) lines_with_sites.insert(line_key(site));
  for (ResolvedSite& entry : declared) {
    if (!lines_with_sites.contains(line_key(entry))) sites.push_back(std::move(entry));
  }
  return sites;
}

std::uint32_t line_number_of(const ResolvedSite& site, bool from_function) {
  return site.source.line - (from_function ? site.position.unit->function_of(site.scope).declaration.line : 0);
}

Sites probeable_line_sites(OpenImage& image, const std::vector<Selection>& selections) {
  Sites sites = line_sites(image, selections, every_line);
  std::erase_if(sites, [&](const ResolvedSite& site) { return image.refusals().at(site.address()).has_value(); });
  return sites;
}

Result<Sites> pattern_sites(OpenImage& image, const std::vector<Selection>& selections, std::string_view pattern) {
  const std::string glob = without_spaces(pattern);
  std::optional<Error> missing_source;
  Sites sites = line_sites(image, selections, [&](const Unit& unit, SourceLine source, std::uint32_t /*number*/) {
    const auto text = image.sources().find(std::string(unit.full_path(source.file)));
    if (!text) missing_source = text.error();
    return text && glob_matches(glob, without_spaces((*text)->line(source.line)));
  });
  if (missing_source) return fail(*missing_source);
  for (const Selection& selection : selections) {
    for (const std::uint32_t function : selection.functions)
      check_source_version(image, *selection.unit, selection.unit->functions[function]);
  }
  for (const ResolvedSite& site : sites) {
    if (site.scope != none)
      check_source_version(image, *site.position.unit, site.position.unit->function_of(site.scope));
  }
  return sites;
}

}  // namespace probeline
