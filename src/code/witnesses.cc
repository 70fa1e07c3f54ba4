#include "code/witnesses.h"

#include <set>

namespace probeline {

// Each decision is watched, which shows the way from it to the next. Only where two of its ways meet again before that
// does one of them need a probe of its own.
Witnesses::Witnesses(const FlowGraph& graph, const std::vector<std::uint32_t>& watched,
                     const std::function<bool(std::uint32_t)>& watch)
    : graph_(graph), is_watched_(graph.steps.size()) {
  std::vector<bool> was_tried(graph.steps.size());
  is_watched_[0] = was_tried[0] = true;
  for (const std::uint32_t step : watched) is_watched_[step] = was_tried[step] = true;
  const auto try_step = [&](std::uint32_t step) {
    if (!was_tried[step]) is_watched_[step] = watch(step);
    was_tried[step] = true;
    return static_cast<bool>(is_watched_[step]);
  };
  const auto watch_stretch = [&](std::uint32_t step) {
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
  for (const Step& step : graph.steps) {
    if (step.is_decision()) tell_ways_apart(step, watch_stretch);
  }
}

Witnesses::Reach Witnesses::reach_from(std::uint32_t step) const {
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

void Witnesses::tell_ways_apart(const Step& decision, const std::function<bool(std::uint32_t)>& watch_stretch) const {
  for (std::size_t index = 0; index < decision.next.size(); ++index) {
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      std::pair ways(decision.next[earlier], decision.next[index]);
      const Reach first = reach_from(ways.first);
      const Reach second = reach_from(ways.second);
      if (std::ranges::find_first_of(first.ends, second.ends) == first.ends.end()) continue;
      // Where the other way leads into one, a probe on that one tells nothing.
      if (is_end(ways.first) || std::ranges::count(second.passed, ways.first) != 0) std::swap(ways.first, ways.second);
      if (!watch_stretch(ways.first)) watch_stretch(ways.second);
    }
  }
}

bool Witnesses::connect(std::uint32_t from, std::uint32_t to, std::vector<std::uint32_t>& steps) const {
  const auto leads_there = [&](std::uint32_t step) { return std::ranges::count(reach_from(step).ends, to) != 0; };
  for (std::size_t taken = 0; taken <= graph_.steps.size(); ++taken) {
    std::vector<std::uint32_t> ways = graph_.steps[from].next;
    if (ways.size() > 1) std::erase_if(ways, [&](std::uint32_t step) { return !leads_there(step); });
    if (ways.size() != 1) return false;
    from = ways.front();
    if (is_end(from)) return from == to;
    steps.push_back(from);
  }
  return false;
}

Walk Witnesses::walk(std::span<const std::uint32_t> seen, bool is_whole) const {
  Walk walk{{is_whole ? 0 : none}};
  for (std::size_t index = 0; index <= seen.size(); ++index) {
    const std::uint32_t to = index < seen.size() ? seen[index] : exit_step;
    const std::size_t known = walk.steps.size();
    if (walk.steps.back() != none && !connect(walk.steps.back(), to, walk.steps)) {
      walk.steps.resize(known);
      walk.steps.push_back(none);
    }
    if (to != exit_step) walk.steps.push_back(to);
  }
  return walk;
}

}  // namespace probeline
