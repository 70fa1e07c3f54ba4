#include "statements/executions.h"

#include <set>

namespace probeline {

FlowGraph flow_graph_of(OpenImage& image, const Position& position) {
  const auto ranges = position.ranges();
  const Symbol* entry = position.symbol;
  for (const Range& range : ranges) {
    const Symbol* part = image.symbols().function_at(range.low);
    if (part != nullptr && is_cold_symbol(image.symbols().name(*entry))) entry = part;
  }
  return FlowGraph::build(image, image.refusals().tables(), *entry, ranges);
}

void keep_one_site_per_execution(OpenImage& image, Sites& sites) {
  using Line = std::tuple<const Unit*, std::uint32_t, std::uint32_t, std::uint32_t>;
  const auto line_of = [](const ResolvedSite& site) {
    return Line(site.position.unit.get(), site.scope, site.source.file, site.source.line);
  };
  std::map<Line, std::size_t> counts;
  for (const ResolvedSite& site : sites) ++counts[line_of(site)];
  std::map<const Symbol*, FlowGraph> graphs;
  std::set<std::tuple<Line, const Symbol*, std::uint32_t>> blocks;
  std::erase_if(sites, [&](const ResolvedSite& site) {
    if (counts[line_of(site)] < 2 || site.passage) return false;
    const Symbol* symbol = site.position.symbol;
    if (!graphs.contains(symbol)) graphs[symbol] = flow_graph_of(image, site.position);
    const std::uint32_t instruction = graphs[symbol].instruction_at(site.address());
    return instruction != none && !blocks.emplace(line_of(site), symbol, graphs[symbol].block_of(instruction)).second;
  });
}

}  // namespace probeline
