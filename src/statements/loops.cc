#include "statements/loops.h"

#include <numeric>

#include "statements/joined_tests.h"

namespace probeline {
namespace {

/// The statements from one that a later one leads back to, up to that one. Empty if there is no such loop.
Statements loop_from(const SourceGraph& source, std::uint32_t head) {
  const auto last_before = [&](std::uint32_t one) {
    return source[one].previous.empty() ? 0 : std::ranges::max(source[one].previous);
  };
  // The step of a `for` stands between its test and the body that leads to it.
  const bool is_step = head > SourceGraph::header && source[head - 2].loop_test == head - 1;
  const std::uint32_t last =
      std::max(last_before(head), source[head - 1].loop_test == head ? last_before(head + 1) : 0);
  if (last < head || is_step || source[head].kind == Statement::Kind::loop_macro) return {};
  Statements loop(last + 1 - head);
  std::iota(loop.begin(), loop.end(), head);
  return loop;
}

}  // namespace

std::vector<Statements> find_rewritten_loops(const FlowGraph& flow, const SourceGraph& source, const Evidence& evidence,
                                             const Statements& going_back) {
  std::vector<std::size_t> branches(source.size());
  std::vector<bool> has_call(source.size());
  for (const auto& [instruction, anchor] : evidence.anchors) {
    if (anchor.statements.empty() || anchor.callee_scope != none) continue;
    if (flow.instructions[instruction].is_decision()) ++branches[anchor.statements.front()];
    if (anchor.is_named_call) has_call[anchor.statements.front()] = true;
  }
  std::vector<Statements> found;
  for (std::uint32_t head = SourceGraph::header; head < source.size(); ++head) {
    Statements loop = loop_from(source, head);
    // Each round of a loop with a call has an anchor of its own.
    if (loop.empty() || std::ranges::any_of(loop, [&](std::uint32_t one) { return has_call[one]; })) continue;
    const bool goes_round =
        std::ranges::any_of(going_back, [&](std::uint32_t one) { return one >= head && one <= loop.back(); });
    const auto starts_inner_loop = [&](std::uint32_t one) { return one > head + 1 && !loop_from(source, one).empty(); };
    const auto is_repeated = [&](std::uint32_t one) {
      const Statement& statement = source[one];
      if (!statement.callees().empty()) return false;
      // A loop's test may be made before the loop too. GCC copies tests for other reasons as well.
      const bool is_loop_test = one == head || one == loop.back();
      if (statement.kind == Statement::Kind::condition && !evidence.has_markers &&
          branches[one] > operands_of(statement) * (is_loop_test ? 2 : 1))
        return true;
      return !(is_loop_test && statement.decides()) && has(evidence.repeated, one);
    };
    if (!goes_round || (std::ranges::none_of(loop, starts_inner_loop) && std::ranges::any_of(loop, is_repeated)))
      found.push_back(std::move(loop));
  }
  return found;
}

}  // namespace probeline
