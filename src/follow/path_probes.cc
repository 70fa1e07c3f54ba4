#include "follow/path_probes.h"

#include <set>

namespace probeline {

// Each decision is watched, which shows the path from it to the next. Only where its probe cannot tell the edge, and
// two of those meet again before that, does one of them need a probe of its own.
PathProbes::PathProbes(const FlowGraph& graph, const std::vector<std::uint32_t>& watched, const InstructionTest& watch,
                       const InstructionTest& tells_edge)
    : graph_(graph), is_watched_(graph.instructions.size()) {
  std::vector<bool> was_tried(graph.instructions.size());
  is_watched_[0] = was_tried[0] = true;
  for (const std::uint32_t instruction : watched) is_watched_[instruction] = was_tried[instruction] = true;
  const auto try_instruction = [&](std::uint32_t instruction) {
    if (!was_tried[instruction]) is_watched_[instruction] = watch(instruction);
    was_tried[instruction] = true;
    return static_cast<bool>(is_watched_[instruction]);
  };
  const auto watch_block = [&](std::uint32_t instruction) {
    while (instruction != function_exit && !try_instruction(instruction)) {
      const std::vector<std::uint32_t>& next = graph.instructions[instruction].next;
      if (next.size() != 1 || next.front() == function_exit || graph.instructions[next.front()].previous.size() != 1)
        return false;
      instruction = next.front();
    }
    return instruction != function_exit;
  };
  for (std::uint32_t instruction = 0; instruction < graph.instructions.size(); ++instruction) {
    if (graph.instructions[instruction].is_decision() && !graph.instructions[instruction].is_patched_edge)
      try_instruction(instruction);
  }
  for (std::uint32_t instruction = 0; instruction < graph.instructions.size(); ++instruction) {
    if (graph.instructions[instruction].is_decision() && !(is_watched_[instruction] && tells_edge(instruction)))
      tell_edges_apart(graph.instructions[instruction], watch_block);
  }
}

PathProbes::Reach PathProbes::reach_from(std::uint32_t instruction) const {
  Reach reach;
  std::set<std::uint32_t> seen;
  for (std::vector<std::uint32_t> open{instruction}; !open.empty();) {
    const std::uint32_t current = open.back();
    open.pop_back();
    if (!seen.insert(current).second) continue;
    (is_end(current) ? reach.ends : reach.passed).push_back(current);
    if (!is_end(current))
      open.insert(open.end(), graph_.instructions[current].next.begin(), graph_.instructions[current].next.end());
  }
  return reach;
}

void PathProbes::tell_edges_apart(const Instruction& decision,
                                  const std::function<bool(std::uint32_t)>& watch_block) const {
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

bool PathProbes::connect(Sighting start, std::uint32_t to, std::vector<std::uint32_t>& instructions) const {
  std::uint32_t from = start.instruction;
  const auto leads_there = [&](std::uint32_t instruction) {
    return std::ranges::count(reach_from(instruction).ends, to) != 0;
  };
  for (std::size_t taken = 0; taken <= graph_.instructions.size(); ++taken) {
    std::vector<std::uint32_t> edges =
        taken == 0 && start.next ? std::vector{*start.next} : graph_.instructions[from].next;
    if (edges.size() > 1) std::erase_if(edges, [&](std::uint32_t instruction) { return !leads_there(instruction); });
    if (edges.size() != 1) return false;
    from = edges.front();
    if (is_end(from)) return from == to;
    instructions.push_back(from);
  }
  return false;
}

Path PathProbes::reconstruct(std::span<const Sighting> seen) const {
  Path path;
  for (std::size_t index = 0; index < seen.size(); ++index) {
    path.sighted_at.push_back(path.instructions.size());
    path.instructions.push_back(seen[index].instruction);
    const Sighting to = index + 1 < seen.size() ? seen[index + 1] : Sighting{function_exit};
    if (!to.follows_gap && connect(seen[index], to.instruction, path.instructions)) continue;
    path.instructions.resize(path.sighted_at.back() + 1);
    path.instructions.push_back(none);
  }
  return path;
}

}  // namespace probeline
