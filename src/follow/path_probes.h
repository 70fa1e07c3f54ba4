// Which instructions to watch so that the path through a function can be told, and that path from what they saw.
#pragma once

#include <functional>
#include <vector>

#include "code/path_values.h"

namespace probeline {

/// A watched instruction that ran.
struct Sighting {
  std::uint32_t instruction = 0;
  std::optional<std::uint32_t> next;  ///< If its probe tells which edge it took.
  bool follows_gap = false;           ///< Sightings before it were lost.
};

class PathProbes {
 public:
  using InstructionTest = std::function<bool(std::uint32_t)>;
  /// `watch` tries to put a probe on an instruction. The entry and the instructions of `watched` have one already.
  PathProbes(const FlowGraph& graph, const std::vector<std::uint32_t>& watched, const InstructionTest& watch,
             const InstructionTest& tells_edge);

  bool is_watched(std::uint32_t instruction) const { return is_watched_[instruction]; }
  /// Finds all instructions of one call up to its return, from its sightings. The entry is the first of those.
  Path reconstruct(std::span<const Sighting> seen) const;

 private:
  struct Reach {
    std::vector<std::uint32_t> passed;
    std::vector<std::uint32_t> ends;  ///< Watched instructions, and the exit.
  };
  Reach reach_from(std::uint32_t instruction) const;
  bool is_end(std::uint32_t instruction) const { return instruction == function_exit || is_watched_[instruction]; }
  void tell_edges_apart(const Instruction& decision, const std::function<bool(std::uint32_t)>& watch_block) const;
  bool connect(Sighting start, std::uint32_t to, std::vector<std::uint32_t>& instructions) const;

  const FlowGraph& graph_;
  std::vector<bool> is_watched_;
};

}  // namespace probeline
