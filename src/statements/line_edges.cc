#include "statements/line_edges.h"

#include <algorithm>
#include <set>

#include "resolve/line_scopes.h"
#include "statements/edge_probes.h"

namespace probeline {
namespace {

void add_statements(SourceFunction& function, const Instance& instance, const StatementMap& map) {
  const FlowGraph& flow = instance.code->flow();
  function.statements.resize(map.edges.size());
  for (std::size_t index = 0; index < map.edges.size(); ++index) {
    for (const Edge edge : merge_arrivals(flow, map.edges[index].sure))
      function.statements[index].sure.push_back({instance, edge});
    for (const Edge edge : merge_arrivals(flow, map.edges[index].doubtful))
      function.statements[index].doubtful.push_back({instance, edge});
  }
}

void doubt_all(SourceFunction& function, const PlacedEdge& edge) {
  for (RunsWith& statement : function.statements) statement.doubtful.push_back(edge);
}

/// Several rows of a line in one block are one run of it.
void add_rows(SourceFunction& function, const Instance& instance) {
  const Unit& unit = instance.code->unit();
  const FlowGraph& flow = instance.code->flow();
  std::set<std::pair<std::uint32_t, std::uint32_t>> blocks;
  for (const Range& range : instance.code->entry().ranges()) {
    for (const LineStart& start :
         line_starts(unit, range, unit.scopes[instance.scope].function, [](SourceLine) { return true; })) {
      const std::uint32_t instruction = start.scope == instance.scope ? flow.instruction_at(start.address) : none;
      if (instruction == none || !blocks.emplace(start.source.line, flow.block_of(instruction)).second) continue;
      function.rows[start.source.line].sure.push_back({instance, {Edge::anywhere, instruction}});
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
    const std::uint32_t instruction = host.flow().instruction_at(row.address);
    if (instruction != none) doubt_all(function, {{&host, real}, {Edge::anywhere, instruction}});
  }
}

/// Others leave nothing at all. The source shows the call, which neither an inlined copy nor an instruction stands for.
void doubt_vanished_calls(SourceFunction& function, OpenImage& image, const Selection& selection, std::uint32_t number,
                          MappedFunctions& functions) {
  const Unit& unit = *selection.unit;
  const auto text = image.sources().find(function.path);

  for (std::uint32_t line = 1; text && line <= (*text)->lines.size(); ++line) {
    const SourceLine place{unit.functions[number].declaration.file, line};
    if (!contains((*text)->line(line), function.name)) continue;
    const auto* const caller = std::ranges::find_if(
        unit.functions, [&](const Function& one) { return one.owns(place) && one.declaration.line != line; });
    if (caller == unit.functions.end()) continue;
    for (const ResolvedSite& copy :
         copies_of(image, {selection.unit, {static_cast<std::uint32_t>(caller - unit.functions.begin())}})) {
      const auto is_its_copy = [&](const Scope& scope) {
        return scope.call == place && unit.text(unit.functions[scope.function].name) == function.name;
      };
      if (std::ranges::any_of(unit.scopes.slice(copy.scope, unit.scopes[copy.scope].end - copy.scope), is_its_copy))
        continue;
      MappedFunction& host = functions.at(image, copy.position);
      const auto calls_it = [&](const Instruction& instruction) {
        return symbol_stem(instruction.callee) == function.name;
      };
      const StatementMap* map =
          std::ranges::any_of(host.flow().instructions, calls_it) ? nullptr : host.map_of(copy.scope);
      for (const std::uint32_t statement :
           map != nullptr ? host.source_of(copy.scope)->heads_of_line(line) : std::vector<std::uint32_t>()) {
        if (std::ranges::count((*host.source_of(copy.scope))[statement].callees(), function.name) == 0) continue;
        for (const std::vector<Edge>* edges : {&map->edges[statement].sure, &map->edges[statement].doubtful}) {
          for (const Edge edge : *edges) doubt_all(function, {{&host, copy.scope}, edge});
        }
      }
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
      if (map != nullptr && function.source == nullptr) function.source = instance.code->source_of(scope);
      // Another unit may have compiled other arms of an `#if`.
      map != nullptr && map->edges.size() == function.source->size() ? add_statements(function, instance, *map)
                                                                     : add_rows(function, instance);
    }
  }
  for (const Selection& selection : selections) {
    for (const std::uint32_t number : selection.functions) {
      const Function& function = selection.unit->functions[number];
      const auto known = found.find({selection.unit->full_path(function.declaration.file), function.declaration.line,
                                     function_name(*selection.unit, function)});
      if (known == found.end() || known->second.source == nullptr) continue;
      doubt_vanished_copies(known->second, image, selection, number, functions);
      doubt_vanished_calls(known->second, image, selection, number, functions);
    }
  }
  std::vector<SourceFunction> all;
  for (auto& [key, function] : found) all.push_back(std::move(function));
  return all;
}

}  // namespace probeline
