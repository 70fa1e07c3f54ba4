#include "statements/clue_graph.h"

#include <algorithm>
#include <set>

#include "statements/source_graph.h"

namespace probeline {

ClueGraph::ClueGraph(const FlowGraph& flow, const std::vector<Clue>& clues)
    : flow_(flow),
      clues_{{Clue::Kind::boundary, exit_step, {SourceGraph::outside}}},
      is_kept_{true},
      by_step_(flow.steps.size()),
      rows_above_(flow.steps.size()) {
  for (const Clue& clue : clues) {
    by_step_[clue.step].push_back(size());
    clues_.push_back(clue);
    is_kept_.push_back(clue.kind != Clue::Kind::instruction);
  }
  rows_above_[0] = 1;  // A loop may go back to the first instruction, but not to the entry.
  number_steps();
}

void ClueGraph::number_steps() {
  order_.assign(flow_.steps.size(), none);
  std::uint32_t left = count_of(order_);
  for (std::vector<std::pair<std::uint32_t, std::size_t>> open{{0, 0}}; !open.empty();) {
    auto& [step, taken] = open.back();
    order_[step] = left;
    const std::vector<std::uint32_t>& next = flow_.steps[step].next;
    if (taken == next.size()) {
      --left;
      open.pop_back();
    } else if (const std::uint32_t to = next[taken++]; to != exit_step && order_[to] == none) {
      open.emplace_back(to, 0);
    }
  }
}

void ClueGraph::move(std::uint32_t id, std::uint32_t step, std::uint32_t before) {
  if (const auto [old_step, index] = place_of(id); index < rows_above_[old_step]) --rows_above_[old_step];
  std::erase(by_step_[clues_[id].step], id);
  Ids& ids = by_step_[clues_[id].step = step];
  ids.insert(before == none ? ids.begin() + rows_above_[step] : std::ranges::find(ids, before), id);
}

ClueGraph::Place ClueGraph::place_of(std::uint32_t id) const {
  const Ids& ids = by_step_[clues_[id].step];
  return {clues_[id].step, static_cast<std::uint32_t>(std::ranges::find(ids, id) - ids.begin())};
}

ClueGraph::Place ClueGraph::entered_by(Edge edge) const {
  return {edge.to, edge.to == exit_step || edge.from + 1 == edge.to ? 0 : rows_above_[edge.to]};
}

ClueGraph::Ids ClueGraph::search_forward(Place start) const {
  Ids found;
  std::set<Place> seen;
  for (std::vector<Place> open{start}; !open.empty();) {
    auto [step, index] = open.back();
    open.pop_back();
    if (step == exit_step) found.push_back(exit);
    if (step == exit_step || (flow_.steps[step].previous.size() > 1 && !seen.emplace(step, index).second)) continue;
    const Ids& ids = by_step_[step];
    while (index < ids.size() && !is_kept_[ids[index]]) ++index;
    if (index < ids.size()) {
      found.push_back(ids[index]);
      continue;
    }
    for (const std::uint32_t next : flow_.steps[step].next) {
      if (next > step || seen.emplace(next, none - step).second) open.push_back(entered_by({step, next}));
    }
  }
  sort_unique(found);
  return found;
}

ClueGraph::Ids ClueGraph::search_backward(Place start) const {
  Ids found;
  std::set<std::uint32_t> seen;
  for (std::vector<Place> open{start}; !open.empty();) {
    const auto [step, end] = open.back();
    open.pop_back();
    std::uint32_t index = end;
    while (index > 0 && !is_kept_[by_step_[step][index - 1]]) --index;
    if (index > 0) found.push_back(by_step_[step][index - 1]);
    for (const std::uint32_t previous : flow_.steps[step].previous) {
      const std::uint32_t entered = entered_by({previous, step}).second;
      if (index <= entered && entered <= end && order_[previous] != none && seen.insert(previous).second)
        open.emplace_back(previous, count_of(by_step_[previous]));
    }
  }
  sort_unique(found);
  return found;
}

ClueGraph::Ids ClueGraph::after(std::uint32_t id) const {
  if (id == exit || order_[clues_[id].step] == none) return {};
  const auto [step, index] = place_of(id);
  return search_forward({step, index + 1});
}

ClueGraph::Ids ClueGraph::before(std::uint32_t id) const { return id == exit ? Ids() : search_backward(place_of(id)); }

ClueGraph::Ids ClueGraph::after(Edge edge) const { return search_forward(entered_by(edge)); }

ClueGraph::Ids ClueGraph::before_leaving(std::uint32_t step) const {
  return search_backward({step, count_of(by_step_[step])});
}

Edge ClueGraph::edge_into(std::uint32_t id) const {
  const auto [step, index] = place_of(id);
  return {step != 0 && index < rows_above_[step] ? step - 1 : Edge::anywhere, step};
}

std::vector<Edge> ClueGraph::edges_from(std::uint32_t id) const {
  if (id == exit || order_[clues_[id].step] == none) return {};
  if (!clues_[id].is_its_instruction()) return {edge_into(id)};
  std::vector<Edge> edges;
  for (const std::uint32_t next : flow_.steps[clues_[id].step].next) edges.push_back({clues_[id].step, next});
  return edges;
}

bool ClueGraph::goes_back(std::uint32_t from, std::uint32_t to) const {
  if (from == exit || to == exit) return false;
  return std::pair(order_[clues_[to].step], place_of(to).second) <=
         std::pair(order_[clues_[from].step], place_of(from).second);
}

}  // namespace probeline
