#include "statements/line_edges.h"

#include <algorithm>
#include <set>

#include "resolve/line_scopes.h"
#include "statements/edge_probes.h"

namespace probeline {
namespace {

void add_statements(SourceFunction& function, const Instance& instance, const SourceGraph& source,
                    const StatementMap& map) {
  function.last_line = source.last_line();
  for (std::uint32_t line = source.first_line(); line <= source.last_line(); ++line) {
    const std::vector<std::uint32_t> heads = source.heads_of_line(line);
    if (heads.empty()) continue;
    std::vector<RunsWith>& statements = function.lines[line];
    statements.resize(std::max(statements.size(), heads.size()));
    for (std::size_t index = 0; index < heads.size(); ++index) {
      for (const Edge edge : merge_arrivals(instance.code->flow(), map.edges[heads[index]].sure))
        statements[index].sure.push_back({instance, edge});
      for (const Edge edge : merge_arrivals(instance.code->flow(), map.edges[heads[index]].doubtful))
        statements[index].doubtful.push_back({instance, edge});
    }
  }
}

/// Several rows of a line in one block are one run of it.
void add_rows(SourceFunction& function, const Instance& instance) {
  const Unit& unit = instance.code->unit();
  const FlowGraph& flow = instance.code->flow();
  std::set<std::pair<std::uint32_t, std::uint32_t>> blocks;
  for (const Range& range : instance.code->entry().ranges()) {
    for (const LineStart& start :
         line_starts(unit, range, unit.scopes[instance.scope].function, [](SourceLine) { return true; })) {
      const std::uint32_t step = start.scope == instance.scope ? flow.step_at(start.address) : none;
      if (step == none || !blocks.emplace(start.source.line, flow.block_of(step)).second) continue;
      function.lines[start.source.line].resize(1);
      function.lines[start.source.line].front().sure.push_back({instance, {Edge::anywhere, step}});
    }
  }
}

/// A copy that left no instruction has no scope, but GCC keeps the rows of its statements.
void doubt_vanished_copies(SourceFunction& function, OpenImage& image, const Selection& selection, std::uint32_t number,
                           MappedFunctions& functions) {
  const Unit& unit = *selection.unit;
  for (const Row& row : unit.rows) {
    const std::uint32_t real =
        row.is_statement != 0 && unit.functions[number].owns(row.source()) ? unit.real_function_at(row.address) : none;
    const auto position = real != none && scope_of_row(unit, real, row) == none
                              ? image.locate_in(selection.unit, row.address)
                              : std::nullopt;
    if (!position) continue;
    MappedFunction& host = functions.at(image, *position);
    const std::uint32_t step = host.flow().step_at(row.address);
    for (auto& [line, statements] : function.lines) {
      if (step != none) statements.front().doubtful.push_back({{&host, real}, {Edge::anywhere, step}});
    }
  }
}

}  // namespace

Sites copies_of(OpenImage& image, const Selection& selection) {
  const Unit& unit = *selection.unit;
  Sites copies;
  for (std::uint32_t scope = 0; scope < unit.scopes.size(); ++scope) {
    const Scope& copy = unit.scopes[scope];
    if ((copy.is_inlined() && copy.is_piece) || unit.function_of(scope).declaration.line == 0 ||
        std::ranges::count(selection.functions, copy.function) == 0)
      continue;
    const std::uint32_t real = unit.chain_to(scope).front();
    auto position =
        unit.ranges_of(real).empty() ? std::nullopt : image.locate_in(selection.unit, unit.ranges_of(real).front().low);
    if (position && position->real == real) copies.push_back({std::move(*position), scope});
  }
  return copies;
}

std::vector<SourceFunction> find_source_functions(OpenImage& image, const std::vector<Selection>& selections,
                                                  MappedFunctions& functions,
                                                  const std::function<bool(const ResolvedSite&)>& keeps) {
  std::map<std::tuple<std::string_view, std::uint32_t, std::string>, SourceFunction> found;
  for (const Selection& selection : selections) {
    const Unit& unit = *selection.unit;
    for (const ResolvedSite& site : copies_of(image, selection)) {
      if (!keeps(site)) continue;
      const std::uint32_t scope = site.scope;
      const SourceLine declaration = unit.function_of(scope).declaration;
      SourceFunction& function = found[{unit.full_path(declaration.file), declaration.line, site.function_name()}];
      if (function.instances.empty())
        function = {site.function_name(), std::string(unit.path(declaration.file)),
                    std::string(unit.full_path(declaration.file)), declaration.line};
      const Instance instance = function.instances.emplace_back(Instance{&functions.at(image, site.position), scope});
      const StatementMap* map = instance.code->map_of(scope);
      map != nullptr ? add_statements(function, instance, *instance.code->source_of(scope), *map)
                     : add_rows(function, instance);
    }
  }
  for (const Selection& selection : selections) {
    for (const std::uint32_t number : selection.functions) {
      const Function& function = selection.unit->functions[number];
      const auto known = found.find({selection.unit->full_path(function.declaration.file), function.declaration.line,
                                     function_name(*selection.unit, function)});
      if (known != found.end() && known->second.last_line != 0)
        doubt_vanished_copies(known->second, image, selection, number, functions);
    }
  }
  std::vector<SourceFunction> all;
  for (auto& [key, function] : found) all.push_back(std::move(function));
  return all;
}

std::optional<std::uint64_t> count_of_line(const std::vector<RunsWith>& line, const EdgeCount& count) {
  std::uint64_t most = 0;
  for (const RunsWith& statement : line) {
    if (std::ranges::any_of(statement.doubtful, [&](const PlacedEdge& one) { return count(one) != 0U; }))
      return std::nullopt;
    std::uint64_t sum = 0;
    for (const PlacedEdge& edge : statement.sure) {
      const auto part = count(edge);
      if (!part) return std::nullopt;
      sum += *part;
    }
    most = std::max(most, sum);
  }
  return most;
}

}  // namespace probeline
