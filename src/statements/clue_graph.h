// The clues of one copy of a function, laid on its control flow: which can come right after which.
#pragma once

#include "code/flow_graph.h"
#include "statements/clues.h"

namespace probeline {

class ClueGraph {
 public:
  /// The clue for leaving the real function.
  static constexpr std::uint32_t exit = 0;
  using Ids = std::vector<std::uint32_t>;

  /// Clues of the kind `instruction` start out dropped.
  ClueGraph(const FlowGraph& flow, const std::vector<Clue>& clues);

  const Clue& operator[](std::uint32_t id) const { return clues_[id]; }
  std::uint32_t size() const { return count_of(clues_); }
  const Ids& at_instruction(std::uint32_t instruction) const { return by_instruction_[instruction]; }

  /// False behind a jump whose targets are not known.
  bool is_reachable(std::uint32_t id) const { return order_[clues_[id].instruction] != none; }
  bool is_kept(std::uint32_t id) const { return is_kept_[id]; }
  void keep(std::uint32_t id, bool is_kept) { is_kept_[id] = is_kept; }
  /// To just before another clue of its block or, for `none`, to the front of `instruction`.
  void move(std::uint32_t id, std::uint32_t instruction, std::uint32_t before);

  /// The rows at an address that is jumped to may belong to the code above it, which they follow without an
  /// instruction. This many do.
  void set_rows_above(std::uint32_t instruction, std::uint32_t count) { rows_above_[instruction] = count; }

  /// These give only kept clues, but may be asked about any.
  Ids after(std::uint32_t id) const;
  Ids before(std::uint32_t id) const;
  Ids after(Edge edge) const;
  /// The last clue on the paths that leave an instruction.
  Ids before_leaving(std::uint32_t instruction) const;

  /// The edges that run when a clue is passed: one, unless it is a decision.
  std::vector<Edge> edges_from(std::uint32_t id) const;
  /// With the clues that come next on it.
  Ids after(std::uint32_t id, Edge edge) const { return clues_[id].is_its_instruction() ? after(edge) : after(id); }
  Edge edge_into(std::uint32_t id) const;

  /// Whether going from one clue to the other closes a loop.
  bool goes_back(std::uint32_t from, std::uint32_t to) const;

 private:
  /// An instruction, and how many of its clues have been passed.
  using Place = std::pair<std::uint32_t, std::uint32_t>;

  Place place_of(std::uint32_t id) const;
  Place entered_by(Edge edge) const;
  Ids search_forward(Place start) const;
  Ids search_backward(Place start) const;
  void number_instructions();

  const FlowGraph& flow_;
  std::vector<Clue> clues_;
  std::vector<bool> is_kept_;
  std::vector<Ids> by_instruction_;
  std::vector<std::uint32_t> rows_above_;
  std::vector<std::uint32_t> order_;  ///< Of each instruction, in reverse postorder.
};

}  // namespace probeline
