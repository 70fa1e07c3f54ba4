#include "statements/alignment.h"

#include <algorithm>

namespace probeline {
namespace {

// What it costs to pass a statement without seeing its clues. Jump threading skips tests and assignments all the time;
// a call is skipped only if a clue is false.
constexpr unsigned cost_of_test = 1;
constexpr unsigned cost_of_switch = 3;
constexpr unsigned cost_of_call = 5;
constexpr unsigned contradiction = cost_of_call;
constexpr unsigned most_repairs = 200;  ///< An interpreter of threaded code has thousands of contradictions.
constexpr std::size_t longest_merged_code = 16;
constexpr std::size_t most_pairs_of_merged_code = 128;

}  // namespace

Alignment::Alignment(const FlowGraph& flow, const SourceGraph& source, const Clues& clues)
    : flow_(flow),
      source_(source),
      given_(clues),
      graph_(flow, clues.clues),
      paths_(source),
      kept_clues_(source.size()),
      kept_calls_(source.size()),
      has_lost_a_call_(source.size()) {
  for (std::uint32_t id = 0; id < graph_.size(); ++id) {
    if (!graph_.is_kept(id)) continue;
    graph_.keep(id, false);
    keep(id, true);
  }
  for (std::uint32_t statement = 0; statement < source.size(); ++statement) update_cost(statement);
  for (std::uint32_t instruction = 1; instruction < flow.instructions.size(); ++instruction) split_rows_at(instruction);
  for (std::uint32_t id = 1; id < graph_.size(); ++id) {
    if (is_shared_return(id)) keep(id, false);
  }
  drop_contradictions();
  for (std::uint32_t first = 0, end = 1; end <= flow.instructions.size(); ++end) {
    if (end == flow.instructions.size() || flow.starts_block(end)) add_instructions(std::exchange(first, end), end);
  }
}

void Alignment::update_cost(std::uint32_t statement) {
  // A macro that left no branch is no loop, so nothing is known of what it does.
  const bool is_opaque = statement == SourceGraph::outside ||
                         (source_[statement].kind == Statement::Kind::loop_macro && kept_clues_[statement] == 0);
  const bool would_show = kept_calls_[statement] != 0 || (given_.is_visible[statement] && !has_lost_a_call_[statement]);
  paths_.set_cost(statement, is_opaque || would_show                                ? cost_of_call
                             : kept_clues_[statement] == 0                          ? 0
                             : source_[statement].kind == Statement::Kind::selector ? cost_of_switch
                                                                                    : cost_of_test);
}

bool Alignment::is_table(std::uint32_t clue) const {
  return graph_[clue].kind == Clue::Kind::decision && flow_.instructions[graph_[clue].instruction].next.size() > 2;
}

void Alignment::keep(std::uint32_t clue, bool is_kept) {
  if (graph_.is_kept(clue) == is_kept) return;
  graph_.keep(clue, is_kept);
  if (graph_[clue].statements.size() != 1) return;
  const std::uint32_t statement = graph_[clue].statements.front();
  kept_clues_[statement] += is_kept ? 1 : -1U;
  if (graph_[clue].kind == Clue::Kind::call) kept_calls_[statement] += is_kept ? 1 : -1U;
  update_cost(statement);
}

/// A statement has many clues. The next one starts it anew only if the code has looped, and the source can.
bool Alignment::stays_in(std::uint32_t statement, std::uint32_t from, std::uint32_t to) {
  if (statement == SourceGraph::outside || !graph_.goes_back(from, to)) return true;
  const bool is_callees_loop =
      graph_[from].callee_scope != none && graph_[from].callee_scope == graph_[to].callee_scope;
  return is_callees_loop || paths_.cost(statement, statement) > (source_[statement].decides() ? 0 : cost_of_test);
}

unsigned Alignment::cost(std::uint32_t from, std::uint32_t to) {
  if (graph_[from].statements.empty() || graph_[to].statements.empty()) return 0;
  unsigned lowest = SourcePath::impossible;
  for (const std::uint32_t a : graph_[from].statements) {
    for (const std::uint32_t b : graph_[to].statements) lowest = std::min(lowest, a == b ? 0 : paths_.cost(a, b));
  }
  return lowest;
}

unsigned Alignment::highest_cost(const Ids& from, const Ids& to) {
  unsigned highest = 0;
  for (const std::uint32_t a : from) {
    for (const std::uint32_t b : to) highest = std::max(highest, cost(a, b));
  }
  return highest;
}

// `if (c) { f(); x = 1; }` may leave no instruction for the assignment. Its row is then at the address that the branch
// jumps to, and DWARF does not say on which side of the label.
void Alignment::split_rows_at(std::uint32_t instruction) {
  const Ids& previous = flow_.instructions[instruction].previous;
  if (previous.size() < 2 || std::ranges::count(previous, instruction - 1) == 0) return;
  const auto markers = static_cast<std::uint32_t>(std::ranges::count(
      graph_.at_instruction(instruction), Clue::Kind::marker, [&](std::uint32_t id) { return graph_[id].kind; }));
  std::pair<unsigned, std::uint32_t> best{UINT32_MAX, 0};
  for (std::uint32_t count = 0; count <= markers && best.first != 0; ++count) {
    graph_.set_rows_above(instruction, count);
    unsigned sum = 0;
    for (const std::uint32_t from : previous) {
      if (from != instruction - 1)
        sum += highest_cost(graph_.before_leaving(from), graph_.after(Edge{from, instruction}));
    }
    best = std::min(best, {sum, count});
  }
  graph_.set_rows_above(instruction, best.second);
}

/// GCC may leave the marker of one `return` on the epilogue, which the code of another jumps to as well.
bool Alignment::is_shared_return(std::uint32_t marker) const {
  const auto is_return = [&](std::uint32_t id, Clue::Kind kind) {
    const Clue& clue = graph_[id];
    return clue.kind == kind && clue.statements.size() == 1 && clue.callee_scope == none &&
           source_[clue.statements.front()].kind == Statement::Kind::return_;
  };
  const auto is_other_return = [&](std::uint32_t id) {
    return is_return(id, Clue::Kind::instruction) && graph_[id].statements != graph_[marker].statements;
  };
  if (!is_return(marker, Clue::Kind::marker) || graph_.edge_into(marker).from != Edge::anywhere) return false;
  for (const std::uint32_t from : flow_.instructions[graph_[marker].instruction].previous) {
    if (flow_.instructions[from].decoded.flow != DecodedInstruction::Flow::jump ||
        flow_.instructions[from].is_decision())
      continue;
    for (std::uint32_t instruction = flow_.block_of(from); instruction < from; ++instruction) {
      if (std::ranges::any_of(graph_.at_instruction(instruction), is_other_return)) return true;
    }
  }
  return false;
}

/// The fewest clues, from this one on, without which all paths through them have an explanation. They are kept for now.
Alignment::Repair Alignment::clues_to_drop(std::uint32_t first, bool is_forward) {
  if (is_hopeless_.contains({first, is_forward})) return {};
  Ids dropped;
  Ids wanted{first};
  const auto can_go = [&](std::uint32_t id) { return graph_[id].kind != Clue::Kind::boundary && !is_table(id); };
  while (!wanted.empty() && dropped.size() + wanted.size() <= longest_merged_code &&
         std::ranges::all_of(wanted, can_go)) {
    for (const std::uint32_t id : std::exchange(wanted, {})) {
      keep(id, false);
      dropped.push_back(id);
    }
    for (const std::uint32_t id : dropped) {
      const Ids previous = graph_.before(id);
      const Ids next = graph_.after(id);
      if (previous.size() * next.size() > most_pairs_of_merged_code) wanted.push_back(ClueGraph::exit);
      for (const std::uint32_t from : previous.size() * next.size() > most_pairs_of_merged_code ? Ids() : previous)
        std::ranges::for_each(next, [&](std::uint32_t to) {
          if (cost(from, to) >= contradiction) wanted.push_back(is_forward ? to : from);
        });
    }
    sort_unique(wanted);
  }
  Repair repair;
  if (wanted.empty()) repair = {dropped, 0};
  if (!wanted.empty()) is_hopeless_.emplace(first, is_forward);
  for (const std::uint32_t id : repair.dropped)
    repair.weight += 1 + 4 * highest_cost(graph_.before(id), graph_.after(id));
  for (const std::uint32_t id : dropped) keep(id, true);
  return repair;
}

void Alignment::excuse_calls(std::vector<bool> excused) {
  has_lost_a_call_ = std::move(excused);
  for (std::uint32_t statement = 0; statement < source_.size(); ++statement) {
    if (given_.is_visible[statement]) update_cost(statement);
  }
}

// Code that two statements share is filed under one of them, so the other seems to have lost its call.
void Alignment::drop_one_side(std::uint32_t from, std::uint32_t to) {
  if (is_hopeless_.contains({to, true}) && is_hopeless_.contains({from, false})) return;
  const bool is_contradiction = cost(from, to) >= contradiction;
  std::vector<bool> excused = has_lost_a_call_;
  excuse_calls(std::vector<bool>(source_.size(), true));
  const Repair later = clues_to_drop(to, true);
  const Repair earlier = is_contradiction ? clues_to_drop(from, false) : Repair();
  const Ids dropped = (later.weight <= earlier.weight ? later : earlier).dropped;
  for (const std::uint32_t id : dropped) keep(id, false);
  for (const std::uint32_t id : dropped) {
    for (const std::uint32_t a : graph_.before(id)) {
      for (const std::uint32_t b : graph_.after(id)) {
        const SourcePath path = between(a, b);
        for (const std::uint32_t statement : path.sure) excused[statement] = true;
        for (const std::uint32_t statement : path.maybe) excused[statement] = true;
      }
    }
  }
  excuse_calls(std::move(excused));
}

/// GCC copies a statement's marker with its code. So a call that comes without the marker is another statement's too.
bool Alignment::is_suspect(std::uint32_t from, std::uint32_t to) {
  if (cost(from, to) >= contradiction) return true;
  if (graph_[to].kind != Clue::Kind::call || graph_[to].statements.size() != 1 || cost(from, to) == 0) return false;
  return std::ranges::any_of(given_.clues, [&](const Clue& one) {
    return one.kind == Clue::Kind::marker && one.statements == graph_[to].statements;
  });
}

void Alignment::drop_contradictions() {
  for (std::uint32_t from = 1; from < graph_.size() && is_hopeless_.size() < most_repairs; ++from) {
    for (const std::uint32_t to : graph_.is_kept(from) && !is_table(from) ? graph_.after(from) : Ids()) {
      if (graph_.is_kept(from) && graph_.is_kept(to) && is_suspect(from, to)) drop_one_side(from, to);
    }
  }
}

/// Whether a dropped clue lies on the cheapest path from each clue before it to each behind it, and behind no test that
/// has yet to be decided: a compiler may run both arms of that one.
bool Alignment::fits(std::uint32_t clue) {
  const std::uint32_t statement = graph_[clue].statements.front();
  const Ids next = graph_.after(clue);
  const Ids previous = graph_.before(clue);
  if (previous.size() * next.size() > most_pairs_of_merged_code) return false;
  for (const std::uint32_t from : previous) {
    if (graph_[from].statements.size() != 1 || cost(from, clue) >= contradiction) return false;
    const std::uint32_t start = graph_[from].statements.front();
    if (start == statement && !graph_.goes_back(from, clue)) continue;
    const SourcePath path = paths_.between(start, statement);
    const auto is_open_test = [&](std::uint32_t one) { return source_[one].next.size() > 1; };
    if ((is_open_test(start) && graph_[from].kind != Clue::Kind::decision) ||
        std::ranges::any_of(path.sure, is_open_test))
      return false;
    for (const std::uint32_t to : next) {
      if (cost(from, clue) + cost(clue, to) > std::min(cost(from, to), contradiction - 1)) return false;
    }
  }
  return !previous.empty() && !next.empty();
}

// The order of a block's instructions says little, so each is tried in every place between the block's other clues.
void Alignment::add_instructions(std::uint32_t first_instruction, std::uint32_t end_instruction) {
  Ids waiting;
  for (std::uint32_t instruction = first_instruction; instruction < end_instruction; ++instruction)
    std::ranges::copy_if(graph_.at_instruction(instruction), std::back_inserter(waiting),
                         [&](std::uint32_t id) { return graph_[id].kind == Clue::Kind::instruction; });
  std::ranges::stable_sort(waiting, {}, [&](std::uint32_t id) { return graph_[id].statements.front(); });
  for (const std::uint32_t clue : waiting) {
    const std::uint32_t own_instruction = graph_[clue].instruction;
    Ids kept;
    for (std::uint32_t instruction = first_instruction; instruction < end_instruction; ++instruction)
      std::ranges::copy_if(graph_.at_instruction(instruction), std::back_inserter(kept),
                           [&](std::uint32_t id) { return graph_.is_kept(id); });
    if (std::ranges::any_of(kept, [&](std::uint32_t id) { return graph_[id].statements == graph_[clue].statements; }))
      continue;
    for (std::size_t place = 0; place <= kept.size() && !graph_.is_kept(clue); ++place) {
      const std::uint32_t lowest = place == 0 ? first_instruction : graph_[kept[place - 1]].instruction + 1;
      const std::uint32_t highest = place == kept.size() ? end_instruction - 1 : graph_[kept[place]].instruction;
      if (place < kept.size()
              ? graph_.edge_into(kept[place]).from != Edge::anywhere || graph_[kept[place]].kind == Clue::Kind::boundary
              : lowest > highest)
        continue;
      const std::uint32_t instruction = std::min(std::max(own_instruction, lowest), highest);
      graph_.move(clue, instruction, place < kept.size() && instruction == highest ? kept[place] : none);
      if (fits(clue)) keep(clue, true);
    }
  }
}

SourcePath Alignment::unexplained(std::uint32_t from, std::uint32_t to) const {
  SourcePath path{.maybe = behind_last(from)};
  // A macro may hide a `case` label or a computed `goto`.
  for (const std::uint32_t statement : graph_[to].statements) {
    std::ranges::copy(paths_.free_neighbours(statement, false), std::back_inserter(path.maybe));
    (is_table(from) && graph_[to].statements.size() == 1 ? path.sure : path.maybe).push_back(statement);
    // If this is code that another statement shares, so may be what follows.
    for (std::uint32_t next = statement; !is_table(from) && source_[next].next == Ids{next + 1};)
      path.maybe.push_back(++next);
  }
  return path;
}

std::vector<std::uint32_t> Alignment::behind_last(std::uint32_t clue) const {
  std::vector<std::uint32_t> found;
  for (const std::uint32_t statement : graph_[clue].statements) {
    if (statement != SourceGraph::outside)
      std::ranges::copy(paths_.free_neighbours(statement, true), std::back_inserter(found));
  }
  return found;
}

SourcePath Alignment::between(std::uint32_t from, std::uint32_t to) {
  const unsigned lowest = cost(from, to);
  if (lowest >= (is_table(from) ? SourcePath::impossible : contradiction)) return unexplained(from, to);
  std::vector<SourcePath> choices;
  for (const std::uint32_t b : graph_[to].statements) {
    if (graph_[from].statements.empty()) choices.push_back({0, {b}});
    for (const std::uint32_t a : graph_[from].statements) {
      if (a == b && stays_in(a, from, to)) {
        // Unless the code has gone on to a copy of a loop's test, past a body that left no clue.
        choices.push_back(
            {0,
             {},
             a != SourceGraph::outside && paths_.cost(a, a) == 0 && graph_[from].kind == Clue::Kind::decision
                 ? paths_.between(a, a).sure
                 : Ids()});
      } else if (a == b || paths_.cost(a, b) == lowest) {
        choices.push_back(paths_.between(a, b));
        choices.back().sure.push_back(b);
      }
    }
  }
  SourcePath common = choices.empty() ? SourcePath{0} : choices.front();
  for (const SourcePath& choice : choices) {
    std::erase_if(common.sure, [&](std::uint32_t one) { return std::ranges::count(choice.sure, one) == 0; });
    common.maybe.insert(common.maybe.end(), choice.maybe.begin(), choice.maybe.end());
  }
  for (const SourcePath& choice : choices)
    std::ranges::copy_if(choice.sure, std::back_inserter(common.maybe),
                         [&](std::uint32_t one) { return std::ranges::count(common.sure, one) == 0; });
  sort_unique(common.maybe);
  return common;
}

}  // namespace probeline
