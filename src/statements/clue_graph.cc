#include "statements/clue_graph.h"

#include <algorithm>
#include <set>

#include "c/source_graph.h"

namespace probeline {

ClueGraph::ClueGraph(const FlowGraph& flow, const std::vector<Clue>& clues)
    : flow_(flow),
      clues_{{Clue::Kind::boundary, function_exit, {SourceGraph::outside}}},
      is_kept_{true},
      by_instruction_(flow.instructions.size()),
      rows_above_(flow.instructions.size()) {
  for (const Clue& clue : clues) {
    by_instruction_[clue.instruction].push_back(size());
    clues_.push_back(clue);
    is_kept_.push_back(clue.kind != Clue::Kind::instruction);
  }
  rows_above_[0] = 1;  // A loop may go back to the first instruction, but not to the entry.
  number_instructions();
}

void ClueGraph::number_instructions() {
  order_.assign(flow_.instructions.size(), none);
  std::uint32_t left = count_of(order_);
  for (std::vector<std::pair<std::uint32_t, std::size_t>> open{{0, 0}}; !open.empty();) {
    auto& [instruction, taken] = open.back();
    order_[instruction] = left;
    const std::vector<std::uint32_t>& next = flow_.instructions[instruction].next;
    if (taken == next.size()) {
      --left;
      open.pop_back();
    } else if (const std::uint32_t to = next[taken++]; to != function_exit && order_[to] == none) {
      open.emplace_back(to, 0);
    }
  }
}

void ClueGraph::move(std::uint32_t id, std::uint32_t instruction, std::uint32_t before) {
  if (const auto [old_step, index] = place_of(id); index < rows_above_[old_step]) --rows_above_[old_step];
  std::erase(by_instruction_[clues_[id].instruction], id);
  Ids& ids = by_instruction_[clues_[id].instruction = instruction];
  ids.insert(before == none ? ids.begin() + rows_above_[instruction] : std::ranges::find(ids, before), id);
}

ClueGraph::Place ClueGraph::place_of(std::uint32_t id) const {
  const Ids& ids = by_instruction_[clues_[id].instruction];
  return {clues_[id].instruction, static_cast<std::uint32_t>(std::ranges::find(ids, id) - ids.begin())};
}

ClueGraph::Place ClueGraph::entered_by(Edge edge) const {
  return {edge.to, edge.to == function_exit || edge.from + 1 == edge.to ? 0 : rows_above_[edge.to]};
}

ClueGraph::Ids ClueGraph::search_forward(Place start) const {
  Ids found;
  std::set<Place> seen;
  for (std::vector<Place> open{start}; !open.empty();) {
    auto [instruction, index] = open.back();
    open.pop_back();
    if (instruction == function_exit) found.push_back(exit);
    if (instruction == function_exit ||
        (flow_.instructions[instruction].previous.size() > 1 && !seen.emplace(instruction, index).second))
      continue;
    const Ids& ids = by_instruction_[instruction];
    while (index < ids.size() && !is_kept_[ids[index]]) ++index;
    if (index < ids.size()) {
      found.push_back(ids[index]);
      continue;
    }
    for (const std::uint32_t next : flow_.instructions[instruction].next) {
      if (next > instruction || seen.emplace(next, none - instruction).second)
        open.push_back(entered_by({instruction, next}));
    }
  }
  sort_unique(found);
  return found;
}

ClueGraph::Ids ClueGraph::search_backward(Place start) const {
  Ids found;
  std::set<std::uint32_t> seen;
  for (std::vector<Place> open{start}; !open.empty();) {
    const auto [instruction, end] = open.back();
    open.pop_back();
    std::uint32_t index = end;
    while (index > 0 && !is_kept_[by_instruction_[instruction][index - 1]]) --index;
    if (index > 0) found.push_back(by_instruction_[instruction][index - 1]);
    for (const std::uint32_t previous : flow_.instructions[instruction].previous) {
      const std::uint32_t entered = entered_by({previous, instruction}).second;
      if (index <= entered && entered <= end && order_[previous] != none && seen.insert(previous).second)
        open.emplace_back(previous, count_of(by_instruction_[previous]));
    }
  }
  sort_unique(found);
  return found;
}

ClueGraph::Ids ClueGraph::after(std::uint32_t id) const {
  if (id == exit || order_[clues_[id].instruction] == none) return {};
  const auto [instruction, index] = place_of(id);
  return search_forward({instruction, index + 1});
}

ClueGraph::Ids ClueGraph::before(std::uint32_t id) const { return id == exit ? Ids() : search_backward(place_of(id)); }

ClueGraph::Ids ClueGraph::after(Edge edge) const { return search_forward(entered_by(edge)); }

ClueGraph::Ids ClueGraph::before_leaving(std::uint32_t instruction) const {
  return search_backward({instruction, count_of(by_instruction_[instruction])});
}

Edge ClueGraph::edge_into(std::uint32_t id) const {
  const auto [instruction, index] = place_of(id);
  return {instruction != 0 && index < rows_above_[instruction] ? instruction - 1 : Edge::anywhere, instruction};
}

std::vector<Edge> ClueGraph::edges_from(std::uint32_t id) const {
  if (id == exit || order_[clues_[id].instruction] == none) return {};
  if (!clues_[id].is_its_instruction()) return {edge_into(id)};
  std::vector<Edge> edges;
  for (const std::uint32_t next : flow_.instructions[clues_[id].instruction].next)
    edges.push_back({clues_[id].instruction, next});
  return edges;
}

bool ClueGraph::goes_back(std::uint32_t from, std::uint32_t to) const {
  if (from == exit || to == exit) return false;
  return std::pair(order_[clues_[to].instruction], place_of(to).second) <=
         std::pair(order_[clues_[from].instruction], place_of(from).second);
}

}  // namespace probeline
