// Where a probe sees an edge of the flow graph. Instructions that follow each other without a branch, a join or a call
// in between form a run: a probe anywhere in it counts the same. A call ends a run, since it need not return.
#pragma once

#include <optional>
#include <vector>

#include "resolve/site.h"
#include "statements/mapped_function.h"

namespace probeline {

struct EdgeProbe {
  std::uint32_t instruction = 0;
  /// If the instruction also runs without the edge: the edge, which leaves that instruction or enters it from a call.
  std::optional<Edge> only_along;

  friend auto operator<=>(const EdgeProbe&, const EdgeProbe&) = default;  // NOLINT(modernize-use-nullptr)
};

/// Whether the kernel is expected to take a probe on an instruction.
bool can_probe(OpenImage& image, const FlowGraph& flow, std::uint32_t instruction);
inline bool can_probe(const MappedFunction& function, std::uint32_t instruction) {
  return can_probe(function.image(), function.flow(), instruction);
}

/// The run that an edge is in or next to; empty for one from a branch or a call to a join.
std::vector<std::uint32_t> run_of(const FlowGraph& flow, Edge edge);

/// The same, and on past calls, up to the next branch or join.
std::vector<std::uint32_t> run_past_calls(const FlowGraph& flow, Edge edge);

/// As close to the edge as can be, for the sake of variables. Nothing if no probe can see it.
std::optional<EdgeProbe> nearest_probe(const MappedFunction& function, Edge edge);
/// On a branch if that will do, so that a function's edges take few probes.
std::optional<EdgeProbe> shared_probe(const MappedFunction& function, Edge edge);

std::optional<Passage> passage_of(const MappedFunction& function, const EdgeProbe& probe);

/// Puts one edge from anywhere in place of all those into an instruction.
std::vector<Edge> merge_arrivals(const FlowGraph& flow, std::vector<Edge> edges);

}  // namespace probeline
