#include "statements/edge_probes.h"

#include <algorithm>
#include <map>

#include "code/instructions.h"
#include "statements/branch_values.h"

namespace probeline {
namespace {

bool goes_straight_on(const Step& step) {
  return step.next.size() == 1 && (!step.is_call() || step.callee == "__fentry__");
}

bool is_entered_only_from(const FlowGraph& flow, std::uint32_t step, std::uint32_t from) {
  return step != exit_step && step != 0 && flow.steps[step].previous == std::vector{from};
}

/// A step that runs exactly as often as the edge; `none` if there is no such one.
std::uint32_t anchor_of(const FlowGraph& flow, Edge edge) {
  if (edge.from == Edge::anywhere || is_entered_only_from(flow, edge.to, edge.from)) return edge.to;
  return goes_straight_on(flow.steps[edge.from]) ? edge.from : none;
}

Expression guard_of(const MappedFunction& function, Edge edge) {
  const std::vector<Step>& steps = function.flow().steps;
  const Step& step = steps[edge.from];
  if (const Expression taken = will_branch(*function.image().arch, step))
    return edge.to == step.next[1] ? taken : combine(Operation::bit_xor, taken, constant(1));
  const Expression target = step.is_call() || edge.to == exit_step ? nullptr : indirect_target(step);
  return target ? combine(Operation::equal, target, image_address(function.image(), steps[edge.to].address)) : nullptr;
}

std::optional<EdgeProbe> probe_on_decision(const MappedFunction& function, Edge edge) {
  if (!can_probe(function, edge.from) || !guard_of(function, edge)) return std::nullopt;
  return EdgeProbe{edge.from, edge};
}

std::optional<Edge> only_edge_into(const FlowGraph& flow, std::uint32_t step) {
  if (step == 0 || flow.steps[step].previous.size() != 1) return std::nullopt;
  return Edge{flow.steps[step].previous.front(), step};
}

/// Adds the steps behind a run's last one, up to a join or a step that `goes_on` denies.
void extend(const FlowGraph& flow, std::vector<std::uint32_t>& run, bool (*goes_on)(const Step&)) {
  while (!run.empty() && goes_on(flow.steps[run.back()])) {
    const std::uint32_t next = flow.steps[run.back()].next.front();
    if (next == run.front() || !is_entered_only_from(flow, next, run.back())) break;
    run.push_back(next);
  }
}

}  // namespace

bool can_probe(const MappedFunction& function, std::uint32_t step) {
  OpenImage& image = function.image();
  const Step& at = function.flow().steps[step];
  if (image.refusals().at(at.address)) return false;
  if (step == 0) return true;
  // A probe in the padding at the entry would be the entry's own.
  const bool is_in_hook =
      image.is_in_kernel() && at.part == function.entry().symbol && at.address < behind_ftrace_hook(image, *at.part);
  return at.is_valid && !is_in_hook && !at.is_patched_edge && at.instruction.can_step &&
         at.instruction.flow != Instruction::Flow::trap && !image.refusals().is_patched(at.address);
}

std::vector<std::uint32_t> run_of(const FlowGraph& flow, Edge edge) {
  const std::uint32_t anchor = anchor_of(flow, edge);
  if (anchor == none) return {};
  std::uint32_t first = anchor;
  for (auto into = only_edge_into(flow, first);
       into && goes_straight_on(flow.steps[into->from]) && into->from != anchor; into = only_edge_into(flow, first))
    first = into->from;
  std::vector<std::uint32_t> run{first};
  extend(flow, run, goes_straight_on);
  return run;
}

std::vector<std::uint32_t> run_past_calls(const FlowGraph& flow, Edge edge) {
  std::vector<std::uint32_t> run = run_of(flow, edge);
  extend(flow, run, [](const Step& step) { return step.next.size() == 1; });
  return run;
}

std::optional<EdgeProbe> nearest_probe(const MappedFunction& function, Edge edge) {
  const FlowGraph& flow = function.flow();
  std::vector<std::uint32_t> run = run_of(flow, edge);
  if (run.empty() && !flow.steps[edge.from].is_call()) return probe_on_decision(function, edge);
  if (run.empty())
    return can_probe(function, edge.from) && can_probe(function, edge.to) ? std::optional(EdgeProbe{edge.to, edge})
                                                                          : std::nullopt;

  const auto into = only_edge_into(flow, run.front());
  const auto anchor = std::ranges::find(run, anchor_of(flow, edge));
  std::reverse(run.begin(), anchor);
  std::rotate(run.begin(), anchor, run.end());
  const auto found = std::ranges::find_if(run, [&](std::uint32_t step) { return can_probe(function, step); });
  if (found != run.end()) return EdgeProbe{*found};
  return into ? probe_on_decision(function, *into) : std::nullopt;
}

std::optional<EdgeProbe> shared_probe(const MappedFunction& function, Edge edge) {
  const FlowGraph& flow = function.flow();
  const std::vector<std::uint32_t> run = run_of(flow, edge);
  if (run.empty()) return nearest_probe(function, edge);
  if (flow.steps[run.back()].is_decision() && can_probe(function, run.back())) return EdgeProbe{run.back()};
  // A table's probe would try its targets one by one.
  const auto into = only_edge_into(flow, run.front());
  const auto on_branch =
      into && flow.steps[into->from].next.size() == 2 ? probe_on_decision(function, *into) : std::nullopt;
  return on_branch ? on_branch : nearest_probe(function, {Edge::anywhere, run.front()});
}

std::optional<Passage> passage_of(const MappedFunction& function, const EdgeProbe& probe) {
  if (!probe.only_along) return std::nullopt;
  const Step& from = function.flow().steps[probe.only_along->from];
  return from.is_call() ? Passage{.call = from.address} : Passage{guard_of(function, *probe.only_along)};
}

std::vector<Edge> merge_arrivals(const FlowGraph& flow, std::vector<Edge> edges) {
  std::map<std::uint32_t, std::vector<std::uint32_t>> sources;
  for (const Edge edge : edges) sources[edge.to].push_back(edge.from);
  for (auto& [to, from] : sources) {
    if (to == exit_step || to == 0 || from.size() < 2 || !std::ranges::is_permutation(from, flow.steps[to].previous))
      continue;
    std::erase_if(edges, [to = to](Edge edge) { return edge.to == to; });
    edges.push_back({Edge::anywhere, to});
  }
  return edges;
}

}  // namespace probeline
