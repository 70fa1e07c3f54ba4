#include "statements/line_edges.h"

#include <algorithm>
#include <set>

#include "resolve/line_scopes.h"
#include "statements/edge_probes.h"

namespace probeline {
namespace {

RunsWith runs_of(const Instance& instance, const StatementMap::Edges& edges) {
  const FlowGraph& flow = instance.code->flow();
  RunsWith runs;
  for (const Edge edge : merge_arrivals(flow, edges.sure)) {
    // In a program, the callee of a tail call may end in `exit` or `longjmp`.
    const bool may_not_return = edge.from != Edge::anywhere && edge.to == function_exit &&
                                flow.instructions[edge.from].is_tail_call && !instance.code->image().is_in_kernel();
    (may_not_return ? runs.doubtful : runs.sure).push_back({instance, edge});
  }
  for (const Edge edge : merge_arrivals(flow, edges.doubtful)) runs.doubtful.push_back({instance, edge});
  return runs;
}

/// An inlined copy without a branch, a call or a marker has only instructions that may be anywhere.
bool shows_its_runs(const Instance& instance, const StatementMap& map) {
  return !instance.code->unit().scopes[instance.scope].is_inlined() || map.has_marked_entry ||
         std::ranges::any_of(map.edges.begin() + SourceGraph::header, map.edges.end(),
                             &StatementMap::Edges::has_anchor);
}

CallingStatement call_of_copy(const Instance& copy);

CallingStatement call_in(const Instance& caller, std::uint32_t statement, std::string_view name) {
  const StatementMap* map = statement == none ? nullptr : caller.code->map_of(caller.scope);
  if (map == nullptr) return {{.doubtful = {{caller, {Edge::anywhere, 0}}}}};
  const SourceGraph& source = *caller.code->source_of(caller.scope);
  // The functions and macros that have the call among their arguments.
  std::vector<std::string_view> open, around;
  const Tokens tokens = source[statement].tokens;
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    if (tokens[index].is(name)) around = open;
    if (tokens[index].is("("))
      open.push_back(
          index > 0 && tokens[index - 1].is_word() && !tokens[index - 1].is("return") ? tokens[index - 1].text : "");
    if (tokens[index].is(")") && !open.empty()) open.pop_back();
  }
  const std::vector<std::string_view> callees = source[statement].callees();
  const auto is_macro = [&](std::string_view one) {
    return !one.empty() && !one.ends_with("likely") && !caller.code->is_function(one);
  };
  const auto may_come_first = [&](std::string_view one) {
    return one != name && std::ranges::count(around, one) == 0 && caller.code->is_function(one) &&
           !caller.code->image().is_in_kernel();
  };
  CallingStatement call{runs_of(caller, map->edges[statement])};
  call.is_at_most_once =
      std::ranges::count(callees, name) == 1 && std::ranges::none_of(around, is_macro) && !source[statement].has("{");
  call.is_once =
      call.is_at_most_once && !source[statement].has_optional_part() && std::ranges::none_of(callees, may_come_first);
  if (shows_its_runs(caller, *map)) return call;
  CallingStatement outer = call_of_copy(caller);
  for (std::uint32_t before = SourceGraph::header; before < statement; ++before)
    call.is_once &= source[before].next == Statements{before + 1} && source[before + 1].previous.size() == 1;
  return {std::move(outer.runs), call.is_once && outer.is_at_most_once, call.is_once && outer.is_once};
}

CallingStatement call_of_copy(const Instance& copy) {
  const Unit& unit = copy.code->unit();
  const Scope& scope = unit.scopes[copy.scope];
  Instance caller{copy.code, scope.parent};
  while (unit.scopes[caller.scope].is_piece && unit.scopes[caller.scope].is_inlined())
    caller.scope = unit.scopes[caller.scope].parent;
  const SourceGraph* source = copy.code->source_of(caller.scope);
  const bool is_in_source = source != nullptr && unit.function_of(caller.scope).owns(scope.call);
  return call_in(caller, is_in_source ? source->at({scope.call.line, scope.call_column}) : none,
                 unit.text(unit.function_of(copy.scope).name));
}

void add_copy(SourceFunction& function, const Instance& instance, const StatementMap* map) {
  Copy& copy = function.copies.emplace_back();
  const bool is_inlined = instance.code->unit().scopes[instance.scope].is_inlined();
  if (is_inlined) copy.call = call_of_copy(instance);
  if (map == nullptr && !is_inlined) copy.call = CallingStatement{{.doubtful = {{instance, {Edge::anywhere, 0}}}}};
  if (map == nullptr) return;
  if (shows_its_runs(instance, *map)) copy.map = map;
  for (const StatementMap::Edges& edges : map->edges) copy.statements.push_back(runs_of(instance, edges));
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
void add_copies_without_scope(SourceFunction& function, OpenImage& image, const Selection& selection,
                              std::uint32_t number, MappedFunctions& functions,
                              const std::set<MappedFunction*>& known_hosts) {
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
    if (instruction != none && !known_hosts.contains(&host))
      function.copies.push_back(
          {.call = CallingStatement{{.doubtful = {{{&host, real}, {Edge::anywhere, instruction}}}}}});
  }
}

/// Others leave nothing at all. The source shows the call, which neither an inlined copy nor an instruction stands for.
std::set<MappedFunction*> add_vanished_copies(SourceFunction& function, OpenImage& image, const Selection& selection,
                                              std::uint32_t number, MappedFunctions& functions) {
  const Unit& unit = *selection.unit;
  const auto text = image.sources().find(function.path);
  std::set<MappedFunction*> hosts;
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
      const SourceGraph* source = host.source_of(copy.scope);
      if (source == nullptr || std::ranges::any_of(host.flow().instructions, calls_it)) continue;
      for (std::uint32_t statement = SourceGraph::header; statement < source->size(); ++statement) {
        const auto is_the_name = [&](const Token& token) {
          return token.start.line == line && token.is(function.name);
        };
        if (std::ranges::none_of((*source)[statement].tokens, is_the_name) ||
            std::ranges::count((*source)[statement].callees(), function.name) == 0)
          continue;
        function.copies.push_back({.call = call_in({&host, copy.scope}, statement, function.name)});
        hosts.insert(&host);
      }
    }
  }
  return hosts;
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
      const SourceGraph* source = instance.code->source_of(scope);
      // A macro may define wrappers on the line of a function, and their code is not of its text.
      if (source != nullptr && !(*source)[SourceGraph::header].has(unit.text(unit.function_of(scope).name)) &&
          instance.code->map_of(scope) == nullptr)
        source = nullptr;
      if (function.source == nullptr) function.source = source;
      if (source == nullptr) {
        add_rows(function, instance);
      } else {
        // Another unit may have compiled other arms of an `#if`.
        add_copy(function, instance,
                 source->size() == function.source->size() ? instance.code->map_of(scope) : nullptr);
      }
    }
  }
  for (const Selection& selection : selections) {
    for (const std::uint32_t number : selection.functions) {
      const Function& function = selection.unit->functions[number];
      const auto known = found.find({selection.unit->full_path(function.declaration.file), function.declaration.line,
                                     function_name(*selection.unit, function)});
      if (known == found.end() || known->second.source == nullptr) continue;
      const auto hosts = add_vanished_copies(known->second, image, selection, number, functions);
      add_copies_without_scope(known->second, image, selection, number, functions, hosts);
    }
  }
  std::vector<SourceFunction> all;
  for (auto& [key, function] : found) all.push_back(std::move(function));
  return all;
}

}  // namespace probeline
