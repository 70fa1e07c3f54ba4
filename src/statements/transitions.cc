#include "statements/transitions.h"

#include <algorithm>

namespace probeline {
namespace {

std::vector<std::uint32_t> reverse_postorder(const FlowGraph& flow) {
  std::vector<std::uint32_t> order(flow.instructions.size(), none);
  std::uint32_t left = count_of(order);
  for (std::vector<std::pair<std::uint32_t, std::size_t>> open{{0, 0}}; !open.empty();) {
    auto& [instruction, taken] = open.back();
    order[instruction] = left;
    const std::vector<std::uint32_t>& next = flow.instructions[instruction].next;
    if (taken == next.size()) {
      --left;
      open.pop_back();
    } else if (const std::uint32_t to = next[taken++]; to != function_exit && order[to] == none) {
      open.emplace_back(to, 0);
    }
  }
  return order;
}

void unite(Statements& statements, const Statements& more) {
  if (std::ranges::includes(statements, more)) return;
  statements.insert(statements.end(), more.begin(), more.end());
  sort_unique(statements);
}

Transition followed_by(Transition way, const Transition& rest) {
  way.last = rest.last;
  way.to = rest.to;
  unite(way.marked, rest.marked);
  unite(way.witnessed, rest.witnessed);
  unite(way.possible, rest.possible);
  way.goes_back |= rest.goes_back;
  way.has_select |= rest.has_select;
  way.passes_trap |= rest.passes_trap;
  return way;
}

/// Adds the paths of `other`, and says whether that changed anything.
bool merge_paths(Transition& way, const Transition& other) {
  const auto summary = [&] {
    return std::tuple(way.marked.size(), way.witnessed.size(), way.possible.size(), way.dropped.size(), way.goes_back,
                      way.has_select);
  };
  const auto before = summary();
  std::erase_if(way.marked, [&](std::uint32_t one) { return !has(other.marked, one); });
  std::erase_if(way.witnessed, [&](std::uint32_t one) { return !has(other.witnessed, one); });
  unite(way.possible, other.possible);
  unite(way.dropped, other.dropped);
  way.goes_back |= other.goes_back;
  way.has_select |= other.has_select;
  return summary() != before;
}

}  // namespace

TransitionFinder::TransitionFinder(const FlowGraph& flow, const Evidence& evidence)
    : flow_(flow), evidence_(evidence), order_(reverse_postorder(flow)) {}

void TransitionFinder::add_instruction(Transition& transition, Edge edge) const {
  const Instruction& instruction = flow_.instructions[edge.to];
  transition.goes_back |= edge.from != Edge::anywhere && order_[edge.to] <= order_[edge.from];
  transition.passes_trap |= instruction.decoded.flow == DecodedInstruction::Flow::trap && !instruction.next.empty();
  // `if (c) { f(); x = 1; }` may leave no instruction for the assignment. Its marker is then at the address that the
  // branch jumps to, and DWARF does not say on which side of the label.
  const bool may_skip_markers = edge.from != Edge::anywhere && edge.from + 1 != edge.to &&
                                has(instruction.previous, edge.to - 1) && order_[edge.to - 1] != none;
  const auto [first, end] = evidence_.witnesses.equal_range(edge.to);
  for (auto entry = first; entry != end; ++entry) {
    const auto [kind, statement] = entry->second;
    transition.has_select |= kind == Witness::Kind::select;
    if (kind == Witness::Kind::select) continue;
    // An instruction of the statement shows that its marker is below the label.
    if (kind == Witness::Kind::instruction && has(transition.possible, statement) &&
        !has(transition.witnessed, statement))
      transition.marked.push_back(statement);
    transition.possible.push_back(statement);
    if (kind == Witness::Kind::instruction) transition.witnessed.push_back(statement);
    if (kind == Witness::Kind::marker && !may_skip_markers) transition.marked.push_back(statement);
  }
}

const Transition& TransitionFinder::straight_from(Edge edge) {
  const auto [known, is_new] = straight_.try_emplace(edge, Transition{edge, edge});
  Transition& way = known->second;
  if (!is_new) return way;
  std::optional<Transition> unshared;
  for (std::size_t steps = 0; edge.to != function_exit; ++steps) {
    const auto is_another_way = [&](std::uint32_t from) { return from != edge.from && is_reached(from); };
    if (!unshared && std::ranges::any_of(flow_.instructions[edge.to].previous, is_another_way)) unshared = way;
    add_instruction(way, edge);
    if (ends_straight_code(flow_.instructions[edge.to]) || steps == order_.size()) break;
    edge = {edge.to, flow_.instructions[edge.to].next.front()};
  }
  if (unshared) way.before_join = evidence_.has_markers ? unshared->marked : unshared->witnessed;
  // GCC moves an instruction past a join with its line, so there only markers tell the arms apart.
  if (unshared && evidence_.has_markers) way.witnessed = unshared->witnessed;
  way.to = edge.to;
  for (Statements* statements : {&way.marked, &way.witnessed, &way.possible}) sort_unique(*statements);
  return way;
}

std::vector<Transition> TransitionFinder::from(Edge edge, const IsKept& is_kept, std::size_t& work) {
  std::map<Edge, Transition> ways{{edge, straight_from(edge)}};
  const auto is_whole = [&](const Transition& way) {
    return way.to == function_exit || is_kept(way.to) || flow_.instructions[way.to].next.empty();
  };
  // The checks that the compiler adds are no part of the source, and the program does not outlive one that fails.
  const auto is_failed_check = [&](const Transition& way) {
    if (way.to == function_exit || evidence_.anchors.contains(way.to)) return false;
    const Instruction& last = flow_.instructions[way.to];
    return last.next.empty() && (!last.is_call() || last.callee.starts_with("__stack_chk_fail"));
  };
  bool has_inner_loop = false;
  for (std::vector<Edge> open{edge}; !open.empty() && work <= most_work;) {
    Transition way = ways[open.back()];
    open.pop_back();
    if (is_whole(way)) continue;
    if (const auto dropped = evidence_.anchors.find(way.to); dropped != evidence_.anchors.end()) {
      Statements statements = dropped->second.statements;
      sort_unique(statements);
      unite(way.dropped, statements);
      unite(way.possible, way.dropped);
    }
    for (const std::uint32_t next : flow_.instructions[way.to].next) {
      const Transition& rest = straight_from({way.to, next});
      if (is_failed_check(rest)) continue;
      const Transition longer = followed_by(way, rest);
      work += 4 + longer.possible.size();
      const auto [known, is_new] = ways.try_emplace(rest.first, longer);
      has_inner_loop |= rest.goes_back && !is_whole(rest);
      if (is_new || merge_paths(known->second, longer)) open.push_back(rest.first);
    }
  }
  std::vector<Transition> whole;
  for (auto& [last, way] : ways) {
    way.has_inner_loop = has_inner_loop && way.goes_back;
    if (is_whole(way)) whole.push_back(std::move(way));
  }
  return whole;
}

}  // namespace probeline
