#include "statements/edge_probes.h"

#include <algorithm>
#include <map>

#include "code/instructions.h"
#include "statements/branch_values.h"

namespace probeline {
namespace {

bool goes_straight_on(const Instruction& instruction) {
  return instruction.next.size() == 1 && (!instruction.is_call() || instruction.callee == "__fentry__");
}

bool is_entered_only_from(const FlowGraph& flow, std::uint32_t instruction, std::uint32_t from) {
  return instruction != function_exit && instruction != 0 &&
         flow.instructions[instruction].previous == std::vector{from};
}

/// An instruction that runs exactly as often as the edge; `none` if there is no such one.
std::uint32_t anchor_of(const FlowGraph& flow, Edge edge) {
  if (edge.from == Edge::anywhere || is_entered_only_from(flow, edge.to, edge.from)) return edge.to;
  return goes_straight_on(flow.instructions[edge.from]) ? edge.from : none;
}

Expression guard_of(const MappedFunction& function, Edge edge) {
  const std::vector<Instruction>& instructions = function.flow().instructions;
  const Instruction& instruction = instructions[edge.from];
  if (const Expression taken = will_branch(*function.image().arch, instruction))
    return edge.to == instruction.next[1] ? taken : combine(Operation::bit_xor, taken, constant(1));
  const Expression target = instruction.is_call() || edge.to == function_exit ? nullptr : indirect_target(instruction);
  return target ? combine(Operation::equal, target, image_address(function.image(), instructions[edge.to].address))
                : nullptr;
}

std::optional<EdgeProbe> probe_on_decision(const MappedFunction& function, Edge edge) {
  if (!can_probe(function, edge.from) || !guard_of(function, edge)) return std::nullopt;
  return EdgeProbe{edge.from, edge};
}

std::optional<Edge> only_edge_into(const FlowGraph& flow, std::uint32_t instruction) {
  if (instruction == 0 || flow.instructions[instruction].previous.size() != 1) return std::nullopt;
  return Edge{flow.instructions[instruction].previous.front(), instruction};
}

/// Adds the instructions after a run's last one, up to a join or an instruction that `goes_on` denies.
void extend(const FlowGraph& flow, std::vector<std::uint32_t>& run, bool (*goes_on)(const Instruction&)) {
  while (!run.empty() && goes_on(flow.instructions[run.back()])) {
    const std::uint32_t next = flow.instructions[run.back()].next.front();
    if (next == run.front() || !is_entered_only_from(flow, next, run.back())) break;
    run.push_back(next);
  }
}

}  // namespace

bool can_probe(OpenImage& image, const FlowGraph& flow, std::uint32_t instruction) {
  const Instruction& at = flow.instructions[instruction];
  if (image.refusals().at(at.address)) return false;
  if (instruction == 0) return true;
  // A probe in the padding at the entry would be the entry's own.
  const bool is_in_hook = image.is_in_kernel() && at.part == flow.instructions.front().part &&
                          at.address < after_ftrace_hook(image, *at.part);
  return at.is_valid && !is_in_hook && !at.is_patched_edge && at.decoded.can_step &&
         at.decoded.flow != DecodedInstruction::Flow::trap && !image.refusals().is_patched(at.address);
}

std::vector<std::uint32_t> run_of(const FlowGraph& flow, Edge edge) {
  const std::uint32_t anchor = anchor_of(flow, edge);
  if (anchor == none) return {};
  std::uint32_t first = anchor;
  for (auto into = only_edge_into(flow, first);
       into && goes_straight_on(flow.instructions[into->from]) && into->from != anchor;
       into = only_edge_into(flow, first))
    first = into->from;
  std::vector<std::uint32_t> run{first};
  extend(flow, run, goes_straight_on);
  return run;
}

std::vector<std::uint32_t> run_past_calls(const FlowGraph& flow, Edge edge) {
  std::vector<std::uint32_t> run = run_of(flow, edge);
  extend(flow, run, [](const Instruction& instruction) { return instruction.next.size() == 1; });
  return run;
}

std::optional<EdgeProbe> nearest_probe(const MappedFunction& function, Edge edge) {
  const FlowGraph& flow = function.flow();
  std::vector<std::uint32_t> run = run_of(flow, edge);
  if (run.empty() && !flow.instructions[edge.from].is_call()) return probe_on_decision(function, edge);
  if (run.empty())
    return can_probe(function, edge.from) && can_probe(function, edge.to) ? std::optional(EdgeProbe{edge.to, edge})
                                                                          : std::nullopt;

  const auto into = only_edge_into(flow, run.front());
  const auto anchor = std::ranges::find(run, anchor_of(flow, edge));
  std::reverse(run.begin(), anchor);
  std::rotate(run.begin(), anchor, run.end());
  const auto found =
      std::ranges::find_if(run, [&](std::uint32_t instruction) { return can_probe(function, instruction); });
  if (found != run.end()) return EdgeProbe{*found};
  return into ? probe_on_decision(function, *into) : std::nullopt;
}

std::optional<EdgeProbe> shared_probe(const MappedFunction& function, Edge edge) {
  const FlowGraph& flow = function.flow();
  const std::vector<std::uint32_t> run = run_of(flow, edge);
  if (run.empty()) return nearest_probe(function, edge);
  if (flow.instructions[run.back()].is_decision() && can_probe(function, run.back())) return EdgeProbe{run.back()};
  // A table's probe would try its targets one by one.
  const auto into = only_edge_into(flow, run.front());
  const auto on_branch =
      into && flow.instructions[into->from].next.size() == 2 ? probe_on_decision(function, *into) : std::nullopt;
  return on_branch ? on_branch : nearest_probe(function, {Edge::anywhere, run.front()});
}

std::optional<Passage> passage_of(const MappedFunction& function, const EdgeProbe& probe) {
  if (!probe.only_along) return std::nullopt;
  const Instruction& from = function.flow().instructions[probe.only_along->from];
  return from.is_call() ? Passage{.call = from.address} : Passage{guard_of(function, *probe.only_along)};
}

std::vector<Edge> merge_arrivals(const FlowGraph& flow, std::vector<Edge> edges) {
  std::map<std::uint32_t, std::vector<std::uint32_t>> sources;
  for (const Edge edge : edges) sources[edge.to].push_back(edge.from);
  for (auto& [to, from] : sources) {
    if (to == function_exit || to == 0 || from.size() < 2 ||
        !std::ranges::is_permutation(from, flow.instructions[to].previous))
      continue;
    std::erase_if(edges, [to = to](Edge edge) { return edge.to == to; });
    edges.push_back({Edge::anywhere, to});
  }
  return edges;
}

}  // namespace probeline
