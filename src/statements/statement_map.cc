#include "statements/statement_map.h"

#include <algorithm>

#include "statements/alignment.h"

namespace probeline {
namespace {

/// What all of some explanations are sure of.
Statements common_to(const std::vector<TransitionStatements*>& explanations) {
  Statements common = explanations.front()->sure;
  for (const TransitionStatements* other : explanations)
    std::erase_if(common, [&](std::uint32_t statement) { return !has(other->sure, statement); });
  return common;
}

class MapBuilder {
 public:
  MapBuilder(const FlowGraph& flow, const Evidence& evidence) : flow_(flow), evidence_(evidence) {}

  StatementMap build(Alignment alignment) {
    map_.has_pieces = evidence_.has_pieces;
    for (const unsigned skips : alignment.skips)
      map_.edges.push_back({.has_anchor = skips != 0, .has_call = skips == SourcePaths::impossible});
    // After a branch that is no anchor, an edge can lead to several. The last edge then tells them apart.
    place_on(&TransitionStatements::first, alignment.explanations);
    place_on(&TransitionStatements::last, alignment.explanations);
    // What is left is in doubt on whichever of the two edges fewer transitions share.
    std::map<Edge, std::size_t> firsts, lasts;
    for (const TransitionStatements& explanation : alignment.explanations) {
      ++firsts[explanation.first];
      ++lasts[explanation.last];
    }
    for (const TransitionStatements& explanation : alignment.explanations) {
      const Edge edge = firsts[explanation.first] < lasts[explanation.last] ? explanation.first : explanation.last;
      for (const Statements* statements : {&explanation.sure, &explanation.maybe}) {
        for (const std::uint32_t statement : *statements) map_.edges[statement].doubtful.push_back(edge);
      }
    }
    while (sink_past_joins()) continue;
    for (const auto& [edge, statements] : placed_) spread(edge, statements);
    for (StatementMap::Edges& edges : map_.edges) sort_unique(edges.doubtful);
    map_.has_marked_entry = evidence_.has_marked_entry;
    return std::move(map_);
  }

 private:
  /// Takes from the explanations what all with the same edge agree on.
  void place_on(Edge TransitionStatements::*edge, std::vector<TransitionStatements>& explanations) {
    std::map<Edge, std::vector<TransitionStatements*>> by_edge;
    for (TransitionStatements& explanation : explanations) by_edge[explanation.*edge].push_back(&explanation);
    for (const auto& [shared, group] : by_edge) {
      // A loop may go back to the first instruction, so that one does not count the calls.
      if (shared.from == Edge::anywhere && !flow_.instructions[0].previous.empty()) continue;
      for (const std::uint32_t statement : common_to(group)) {
        placed_[shared].push_back(statement);
        for (TransitionStatements* explanation : group) std::erase(explanation->sure, statement);
      }
    }
  }

  bool is_join(std::uint32_t instruction) const {
    return instruction == 0 || flow_.instructions[instruction].previous.size() != 1;
  }

  /// The instructions that run exactly when an edge does, up to the next branch, call or join.
  std::vector<std::uint32_t> straight_from(Edge edge) const {
    std::vector<std::uint32_t> run;
    if (edge.to == function_exit || (edge.from != Edge::anywhere && is_join(edge.to))) return run;
    for (run.push_back(edge.to); !ends_straight_code(flow_.instructions[run.back()]);) {
      const std::uint32_t next = flow_.instructions[run.back()].next.front();
      if (next == function_exit || next == edge.to || is_join(next)) break;
      run.push_back(next);
    }
    return run;
  }

  /// The edge with which the straight code starts that ends in this one. Nothing if that code is never reached.
  std::optional<Edge> start_of_straight_code(Edge edge) const {
    while (!ends_straight_code(flow_.instructions[edge.from])) {
      const Instruction& instruction = flow_.instructions[edge.from];
      if (edge.from != 0 && instruction.previous.empty()) return std::nullopt;
      if (is_join(edge.from)) return Edge{Edge::anywhere, edge.from};
      edge = {instruction.previous.front(), edge.from};
    }
    return edge;
  }

  bool shows(std::uint32_t instruction, std::uint32_t statement) const {
    const auto anchor = evidence_.anchors.find(instruction);
    if (anchor != evidence_.anchors.end() && has(anchor->second.statements, statement)) return true;
    const auto [first, end] = evidence_.witnesses.equal_range(instruction);
    return std::any_of(first, end, [&](const auto& entry) {
      return entry.second.statement == statement &&
             (entry.second.kind == Witness::Kind::marker || !evidence_.has_markers);
    });
  }

  /// A statement that all ways into a join end with belongs after it, unless its code is on each of those.
  bool sink_past_joins() {
    bool has_moved = false;
    for (std::uint32_t join = 1; join < flow_.instructions.size(); ++join) {
      if (flow_.instructions[join].previous.size() < 2) continue;
      std::vector<Edge> ways;
      for (const std::uint32_t from : flow_.instructions[join].previous) {
        if (const auto way = start_of_straight_code({from, join})) ways.push_back(*way);
      }
      while (!ways.empty() && !placed_[ways.front()].empty()) {
        const std::uint32_t last = placed_[ways.front()].back();
        const auto ends_with_it = [&](Edge way) { return !placed_[way].empty() && placed_[way].back() == last; };
        const auto has_its_code = [&](Edge way) {
          return std::ranges::any_of(straight_from(way), [&](std::uint32_t one) { return shows(one, last); });
        };
        if (!std::ranges::all_of(ways, ends_with_it) || std::ranges::all_of(ways, has_its_code)) break;
        for (const Edge way : ways) placed_[way].pop_back();
        Statements& after = placed_[{Edge::anywhere, join}];
        after.insert(after.begin(), last);
        has_moved = true;
      }
    }
    return has_moved;
  }

  /// Moves each statement on to its own code, as far as their order allows.
  void spread(Edge edge, const Statements& statements) {
    const std::vector<std::uint32_t> run = statements.empty() ? std::vector<std::uint32_t>() : straight_from(edge);
    auto place = run.begin();
    for (const std::uint32_t statement : statements) {
      const auto own = std::find_if(place, run.end(), [&](std::uint32_t one) { return shows(one, statement); });
      if (own != run.end() && statement != SourceGraph::outside) {
        place = own;
        edge = {Edge::anywhere, *own};
      }
      map_.edges[statement].sure.push_back(edge);
      if (statement != SourceGraph::outside) map_.passed[edge].push_back(statement);
    }
  }

  const FlowGraph& flow_;
  const Evidence& evidence_;
  std::map<Edge, Statements> placed_;  ///< On the edges with which straight code starts.
  StatementMap map_;
};

}  // namespace

std::optional<StatementMap> map_statements(const FlowGraph& flow, const SourceGraph& source, const Evidence& evidence) {
  auto alignment = align(flow, source, evidence);
  if (!alignment) return std::nullopt;
  return MapBuilder(flow, evidence).build(std::move(*alignment));
}

}  // namespace probeline
