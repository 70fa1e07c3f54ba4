// The ways through the code from one anchor to the next, with the witnesses on them.
#pragma once

#include <functional>

#include "code/flow_graph.h"
#include "statements/evidence.h"

namespace probeline {

/// The bound on the work for one copy of a function. A unit takes about a tenth of a microsecond.
inline constexpr std::size_t most_work = 1'500'000;

/// All paths that leave an anchor by one edge and reach the next anchor by another.
struct Transition {
  Edge first;  ///< From `Edge::anywhere` at the function's entry.
  Edge last;   ///< Out of the last branch or call on the way; `first` if there is none.
  std::uint32_t to = function_exit;

  /// These have a marker or an instruction on all of the paths.
  Statements marked, witnessed;
  Statements possible;     ///< These have any evidence on one of the paths, or a dropped anchor.
  Statements dropped;      ///< These have a dropped anchor on one of the paths.
  Statements before_join;  ///< These keep their place in code that only this transition runs.
  bool goes_back = false;
  bool has_inner_loop = false;
  bool passes_trap = false;  ///< The code goes on after that of a WARN. After that of a BUG, it only seems to.
  /// A conditional move or the like stands for a test, and runs whichever way that went.
  bool has_select = false;
};

/// Whether an instruction is a branch, a call or a trap.
inline bool ends_straight_code(const Instruction& instruction) {
  return instruction.next.size() != 1 || instruction.is_call() || instruction.is_tail_call;
}

class TransitionFinder {
 public:
  using IsKept = std::function<bool(std::uint32_t instruction)>;

  TransitionFinder(const FlowGraph& flow, const Evidence& evidence);

  bool is_reached(std::uint32_t instruction) const { return order_[instruction] != none; }
  /// `work` grows by the steps that it took. Past `most_work`, it gives up and leaves some out.
  std::vector<Transition> from(Edge edge, const IsKept& is_kept, std::size_t& work);

 private:
  /// Up to the next branch or call.
  const Transition& straight_from(Edge edge);
  void add_instruction(Transition& transition, Edge edge) const;

  const FlowGraph& flow_;
  const Evidence& evidence_;
  std::vector<std::uint32_t> order_;  ///< Of each instruction, in reverse postorder.
  std::map<Edge, Transition> straight_;
};

}  // namespace probeline
