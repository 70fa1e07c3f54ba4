#include "calls/path_probes.h"

#include <set>

namespace probeline {

// Each decision is watched, which shows the path from it to the next. Only where its probe cannot tell the edge, and
// two of those meet again before that, does one of them need a probe of its own.
PathProbes::PathProbes(const FlowGraph& graph, const std::vector<std::uint32_t>& watched, const StepTest& watch,
                       const StepTest& tells_edge)
    : graph_(graph), is_watched_(graph.steps.size()) {
  std::vector<bool> was_tried(graph.steps.size());
  is_watched_[0] = was_tried[0] = true;
  for (const std::uint32_t step : watched) is_watched_[step] = was_tried[step] = true;
  const auto try_step = [&](std::uint32_t step) {
    if (!was_tried[step]) is_watched_[step] = watch(step);
    was_tried[step] = true;
    return static_cast<bool>(is_watched_[step]);
  };
  const auto watch_block = [&](std::uint32_t step) {
    while (step != exit_step && !try_step(step)) {
      const std::vector<std::uint32_t>& next = graph.steps[step].next;
      if (next.size() != 1 || next.front() == exit_step || graph.steps[next.front()].previous.size() != 1) return false;
      step = next.front();
    }
    return step != exit_step;
  };
  for (std::uint32_t step = 0; step < graph.steps.size(); ++step) {
    if (graph.steps[step].is_decision() && !graph.steps[step].is_patched_edge) try_step(step);
  }
  for (std::uint32_t step = 0; step < graph.steps.size(); ++step) {
    if (graph.steps[step].is_decision() && !(is_watched_[step] && tells_edge(step)))
      tell_edges_apart(graph.steps[step], watch_block);
  }
}

PathProbes::Reach PathProbes::reach_from(std::uint32_t step) const {
  Reach reach;
  std::set<std::uint32_t> seen;
  for (std::vector<std::uint32_t> open{step}; !open.empty();) {
    const std::uint32_t current = open.back();
    open.pop_back();
    if (!seen.insert(current).second) continue;
    (is_end(current) ? reach.ends : reach.passed).push_back(current);
    if (!is_end(current)) open.insert(open.end(), graph_.steps[current].next.begin(), graph_.steps[current].next.end());
  }
  return reach;
}

void PathProbes::tell_edges_apart(const Step& decision, const std::function<bool(std::uint32_t)>& watch_block) const {
  for (std::size_t index = 0; index < decision.next.size(); ++index) {
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      std::pair edges(decision.next[earlier], decision.next[index]);
      const Reach first = reach_from(edges.first);
      const Reach second = reach_from(edges.second);
      if (std::ranges::find_first_of(first.ends, second.ends) == first.ends.end()) continue;
      // Where the other edge leads into one, a probe on that one tells nothing.
      if (is_end(edges.first) || std::ranges::count(second.passed, edges.first) != 0)
        std::swap(edges.first, edges.second);
      if (!watch_block(edges.first)) watch_block(edges.second);
    }
  }
}

bool PathProbes::connect(Sighting start, std::uint32_t to, std::vector<std::uint32_t>& steps) const {
  std::uint32_t from = start.step;
  const auto leads_there = [&](std::uint32_t step) { return std::ranges::count(reach_from(step).ends, to) != 0; };
  for (std::size_t taken = 0; taken <= graph_.steps.size(); ++taken) {
    std::vector<std::uint32_t> edges = taken == 0 && start.next ? std::vector{*start.next} : graph_.steps[from].next;
    if (edges.size() > 1) std::erase_if(edges, [&](std::uint32_t step) { return !leads_there(step); });
    if (edges.size() != 1) return false;
    from = edges.front();
    if (is_end(from)) return from == to;
    steps.push_back(from);
  }
  return false;
}

Path PathProbes::reconstruct(std::span<const Sighting> seen) const {
  Path path;
  for (std::size_t index = 0; index < seen.size(); ++index) {
    path.sighted_at.push_back(path.steps.size());
    path.steps.push_back(seen[index].step);
    const Sighting to = index + 1 < seen.size() ? seen[index + 1] : Sighting{exit_step};
    if (!to.follows_gap && connect(seen[index], to.step, path.steps)) continue;
    path.steps.resize(path.sighted_at.back() + 1);
    path.steps.push_back(none);
  }
  return path;
}

}  // namespace probeline
