#include "statements/statement_sites.h"

#include <algorithm>

#include "base/report.h"
#include "resolve/advice.h"
#include "resolve/line_sites.h"
#include "resolve/source_lines.h"

namespace probeline {
namespace {

/// One line in one copy of its function.
struct LineProbes {
  std::uint32_t statement = none;
  std::vector<std::pair<Edge, EdgeProbe>> probes;
  bool is_exact = false;  ///< Else the line may also run unseen.

  bool is_plain() const {
    return std::ranges::none_of(probes, [](const auto& one) { return one.second.only_along.has_value(); });
  }
};

/// A line that starts several statements, as that of a `for` does, is left to the line table.
LineProbes probes_of_line(const Instance& instance, std::uint32_t line) {
  const StatementMap* map = instance.code->map_of(instance.scope);
  if (map == nullptr) return {};
  const SourceGraph& source = *instance.code->source_of(instance.scope);
  const std::vector<std::uint32_t> heads = source.heads_of_line(line);
  if (heads.size() != 1 || heads.front() == SourceGraph::header) return {};
  const StatementMap::Edges& edges = map->edges[heads.front()];
  LineProbes found{.statement = heads.front(), .is_exact = edges.doubtful.empty()};
  for (const Edge edge : merge_arrivals(instance.code->flow(), edges.sure)) {
    const auto probe = nearest_probe(*instance.code, edge);
    if (probe) found.probes.emplace_back(edge, *probe);
    found.is_exact = found.is_exact && probe;
  }
  return found;
}

/// Without optimization, the edge into a copy's header comes before the code that stores its parameters.
bool precedes_inlined_entry(const Instance& instance, Edge edge, const EdgeProbe& probe) {
  const Scope& scope = instance.code->unit().scopes[instance.scope];
  if (!scope.is_inlined()) return false;
  const std::vector<std::uint32_t> ahead = run_past_calls(instance.code->flow(), edge);
  const auto entry = std::ranges::find(ahead, instance.code->flow().instruction_at(scope.entry));
  return entry != ahead.end() && std::ranges::find(ahead, probe.instruction) < entry;
}

/// The functions that may have the line.
std::vector<Selection> select_owners(OpenImage& image, const Place& place) {
  auto selections = (place.function.empty() ? select_files(image, place.file)
                                            : select_functions(image, NamePattern(place.function), place.file))
                        .value_or(std::vector<Selection>());
  for (Selection& selection : selections) {
    for (const std::uint32_t file : std::exchange(selection.files, {})) {
      for (std::uint32_t index = 0; index < selection.unit->functions.size(); ++index) {
        if (selection.unit->functions[index].owns({file, static_cast<std::uint32_t>(place.number)}))
          selection.functions.push_back(index);
      }
    }
  }
  return selections;
}

class SiteMapper {
 public:
  SiteMapper(OpenImage& image, const Spec& spec, Prober prober, Sites rows)
      : image_(image), spec_(spec), prober_(prober), sites_(std::move(rows)) {}

  void map(const ResolvedSite& copy) {
    const Unit& unit = *copy.position.unit;
    const Function& function = unit.function_of(copy.scope);
    const SourceLine line{function.declaration.file,
                          static_cast<std::uint32_t>(spec_.place.number) +
                              (spec_.place.function.empty() ? 0 : function.declaration.line)};
    if (!function.owns(line) || source_text(image_, unit, copy.scope, line).empty()) return;
    const Instance instance{&functions_.at(image_, copy.position), copy.scope};
    const LineProbes found = probes_of_line(instance, line.line);
    const auto is_own_row = [&](const ResolvedSite& site) {
      return site.position.unit == copy.position.unit && site.scope == copy.scope;
    };
    if (found.statement == none ||
        (std::ranges::any_of(sites_, is_own_row) && (!found.is_exact || found.probes.empty())))
      return;
    if (!found.is_exact) inexact_.push_back(copy.position.symbol_name);
    needs_tests_ |= !found.is_plain();

    Sites rows;
    std::ranges::copy_if(sites_, std::back_inserter(rows), is_own_row);
    std::erase_if(sites_, is_own_row);
    for (const auto& [edge, probe] : found.probes) {
      // At a row, the compiler itself says what the variables are. Ahead of a call before it, they may not be set yet.
      const std::vector<std::uint32_t> run = run_past_calls(instance.code->flow(), edge);
      const auto row = std::ranges::find_if(rows, [&](const ResolvedSite& site) {
        const std::uint32_t instruction = instance.code->flow().instruction_at(site.address());
        return std::ranges::count(run, instruction) != 0 && can_probe(*instance.code, instruction);
      });
      sites_.push_back(row != rows.end() ? *row : site_on_edge(instance, found.statement, edge, probe));
      sites_.back().source = line;
    }
  }

  Result<Sites> finish(const Error& why_no_rows) {
    sort_unique(inexact_);
    if (sites_.empty()) return fail(why_no_rows);
    if (prober_ == Prober::plain && (needs_tests_ || !inexact_.empty()))
      return point_not_found(
          spec_,
          Advice{"The line shares its instructions with others, so a probe of tracefs would also fire for those. Use",
                 Control::trace, spec_.place_text});
    if (!inexact_.empty())
      warn(image_.options(),
           "In {}, the compiler mixed {} with other lines, so a hit may be theirs, and it may run without a hit.",
           list_some(inexact_, 3), spec_.place_text);
    std::ranges::stable_sort(sites_, {}, &ResolvedSite::address);
    return std::move(sites_);
  }

 private:
  OpenImage& image_;
  const Spec& spec_;
  Prober prober_;
  Sites sites_;
  MappedFunctions functions_;
  std::vector<std::string> inexact_;
  bool needs_tests_ = false;
};

}  // namespace

ResolvedSite site_on_edge(const Instance& instance, std::uint32_t statement, Edge edge, const EdgeProbe& probe) {
  MappedFunction& function = *instance.code;
  const SourceGraph& source = *function.source_of(instance.scope);
  ResolvedSite site{.position = function.position_of(probe.instruction),
                    .scope = instance.scope,
                    .source = {function.unit().function_of(instance.scope).declaration.file, source[statement].line},
                    .view = Row::last_view - 1,
                    .is_entry = statement == SourceGraph::header && probe.instruction == 0,
                    .passage = passage_of(function, probe)};
  site.precedes_entry = precedes_inlined_entry(instance, edge, probe);
  const std::vector<std::uint32_t> run = run_of(function.flow(), edge);
  for (const auto& [other, statements] : function.map_of(instance.scope)->passed) {
    const bool is_near =
        other == edge || (!run.empty() && (other.to == run.front() || std::ranges::count(run, other.to) != 0));
    for (const std::uint32_t near : is_near && !site.is_entry ? statements : std::vector<std::uint32_t>()) {
      for (const std::string_view name : source[near].assigned()) site.unsettled.emplace_back(name);
    }
  }
  return site;
}

Result<Sites> resolve_statement_sites(OpenImage& image, const Spec& spec, const SiteFilter& filter, Prober prober) {
  auto rows = resolve_sites(image, spec, filter);
  if (spec.place.kind != Place::Kind::line || prober == Prober::rows_only) return rows;
  if (rows ? prober == Prober::plain : rows.error().kind != ErrorKind::no_such_point) return rows;
  SiteMapper mapper(image, spec, prober, rows.value_or(Sites()));
  for (const Selection& selection : select_owners(image, spec.place)) {
    for (const ResolvedSite& copy : copies_of(image, selection)) {
      const auto refusal = image.refusals().at(copy.position.symbol->address);
      if (is_inside_any(copy, filter.inside) && !(refusal && covers_function(*refusal))) mapper.map(copy);
    }
  }
  return mapper.finish(rows ? Error() : rows.error());
}

std::map<std::uint32_t, Prober> probers_by_line(const Instance& instance) {
  std::map<std::uint32_t, Prober> probers;
  const SourceGraph* source = instance.code->source_of(instance.scope);
  for (std::uint32_t line = source != nullptr ? source->first_line() : 1;
       source != nullptr && line <= source->last_line(); ++line) {
    const LineProbes found = probes_of_line(instance, line);
    if (!found.probes.empty()) probers[line] = found.is_exact && found.is_plain() ? Prober::plain : Prober::testing;
  }
  return probers;
}

}  // namespace probeline
