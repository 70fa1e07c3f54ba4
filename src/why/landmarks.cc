#include "why/landmarks.h"

#include <algorithm>

#include "statements/joined_tests.h"
#include "statements/tested_variables.h"

namespace probeline {
namespace {

/// What the kernel's `guard`, `CLASS` and `__free` run at the end of a block is filed under their declaration.
bool is_scope_cleanup(std::string_view callee) {
  return (callee.starts_with("class_") && callee.ends_with("_destructor")) || callee.starts_with("__free_");
}

/// Compilers write these out in some places, and call them in others, also where the source does not.
bool is_built_in(std::string_view callee) { return callee.starts_with("mem") || callee.starts_with("str"); }

bool may_branch(const Statement& statement) {
  return statement.decides() ||
         (statement.kind != Statement::Kind::header && statement.kind != Statement::Kind::end &&
          (statement.has("(") || statement.has("?") || statement.has("&&") || statement.has("||")));
}

}  // namespace

Landmarks::Landmarks(ScopeText& text) : text_(text), branch_counts_(text.source.size()), has_call_(text.source.size()) {
  const std::vector<Instruction>& instructions = text.code.flow().instructions;
  for (std::uint32_t index = 0; index < instructions.size(); ++index) {
    const Instruction& instruction = instructions[index];
    if ((!instruction.is_decision() && !instruction.is_call() && !instruction.is_tail_call) ||
        instruction.callee == "__fentry__")
      continue;
    const Landmark& landmark = filed_[index] = as_filed(index);
    for (const std::uint32_t statement : landmark.owners) {
      if (!landmark.is_call && !landmark.is_optional) ++branch_counts_[statement];
      if (landmark.is_call && landmark.child == none) has_call_[statement] = true;
    }
    if (!landmark.is_optional) children_with_code_.insert(landmark.child);
    if (landmark.is_call && landmark.child == none && !is_built_in(landmark.callee)) callees_.insert(landmark.callee);
  }
}

Landmark Landmarks::as_filed(std::uint32_t index) const {
  const Unit& unit = text_.code.unit();
  const Instruction& instruction = text_.code.flow().instructions[index];
  Landmark landmark{
      .is_call = !instruction.is_decision(), .callee = symbol_stem(instruction.callee), .is_optional = true};
  const std::uint32_t innermost = unit.innermost_at(text_.code.entry().real, instruction.address);
  const auto rows = unit.rows_covering(instruction.address);
  if (innermost < text_.scope || innermost >= unit.scopes[text_.scope].end || rows.empty()) return landmark;
  const std::uint32_t child = landmark.child = text_.child_holding(innermost);
  landmark.owners = child == none ? text_.statements_at(rows.back().source(), rows.back().column)
                                  : text_.statements_at(unit.scopes[child].call, unit.scopes[child].call_column);
  if (landmark.owners.size() == 1 && text_.source[landmark.owners.front()].loop_test != none)
    landmark.owners.push_back(text_.source[landmark.owners.front()].loop_test);
  const auto can_have_it = [&](std::uint32_t statement) { return may_branch(text_.source[statement]); };
  const auto is_check_of_stack = [&](std::uint32_t next) {
    return next != function_exit && text_.code.flow().instructions[next].callee == "__stack_chk_fail";
  };
  landmark.is_optional = std::ranges::none_of(landmark.owners, can_have_it) || instruction.is_patched_edge ||
                         std::ranges::any_of(instruction.next, is_check_of_stack) || is_built_in(landmark.callee) ||
                         (child != none ? is_scope_cleanup(text_.name_of(child)) : is_piece_symbol(instruction.callee));
  return landmark;
}

bool Landmarks::lacks_branch(std::uint32_t statement) const {
  const Statement& test = text_.source[statement];
  return test.kind == Statement::Kind::condition && branch_counts_[statement] < operands_of(test);
}

// Compilers join tests that lead to the same thing, as in `if (a) return -EINVAL; if (b) return -EINVAL;`, and share
// the ends of arms that do the same.
bool Landmarks::may_be_joined(std::uint32_t test, std::uint32_t other) const {
  const SourceGraph& source = text_.source;
  const auto [first, last] = std::minmax(test, other);
  const bool are_in_a_row = text_.reaches_without_loops(first, last);
  for (std::uint32_t between = first + 1; are_in_a_row && between <= last; ++between) {
    const bool parts_them =
        has_call_[between] || (source[between].kind == Statement::Kind::selector && between != last);
    if (parts_them && (between == last || text_.reaches_without_loops(between, last))) return false;
  }
  if (source[first].kind == Statement::Kind::selector && text_.encloses(first, last) &&
      source[last - 1].kind != Statement::Kind::label)
    return false;
  return std::ranges::any_of(source[test].next, [&](std::uint32_t own) {
    return std::ranges::any_of(source[other].next, [&](std::uint32_t its) { return source.do_the_same(own, its); });
  });
}

void Landmarks::add_other_owners(Landmark& landmark, bool is_inside_call) const {
  const SourceGraph& source = text_.source;
  const StatementIds filed = landmark.owners;
  const std::string_view callee = landmark.child != none ? text_.name_of(landmark.child) : landmark.callee;
  for (std::uint32_t other = SourceGraph::header + 1; other < source.size(); ++other) {
    const auto may_share_code = [&](std::uint32_t own) {
      if (own == other) return false;
      const bool is_other_arm = !text_.reaches_without_loops(own, other) && !text_.reaches_without_loops(other, own);
      if (is_other_arm && may_branch(source[own]) && (source[own].is_like(source[other]) || source[other].has(callee)))
        return true;
      if (landmark.is_call || is_inside_call || !lacks_branch(other)) return false;
      // `end = start + len; if (end < start)` is one addition, and a branch on its carry.
      return source[own].decides() ? may_be_joined(other, own) : source[own].next == StatementIds{other};
    };
    const bool names_call = landmark.is_call && landmark.child == none && source[other].has(callee);
    if (names_call || std::ranges::any_of(filed, may_share_code)) landmark.owners.push_back(other);
  }
  sort_unique(landmark.owners);
}

// A statement cannot own a branch on a variable that it has nothing to do with.
void Landmarks::drop_owners_of_other_operands(Landmark& branch, std::uint32_t instruction) const {
  const TestedVariables tested = tested_variables(text_.code, text_.scope, instruction);
  // A branch for both `if (a)` and `if (f(a, b))` has an operand that the first of them lacks.
  if (tested.may_join_tests) return;
  StatementIds owners = branch.owners;
  std::erase_if(owners, [&](std::uint32_t statement) {
    const auto is_foreign = [&](const std::set<std::string>& names) {
      return std::ranges::none_of(names, [&](const std::string& name) { return text_.may_depend_on(statement, name); });
    };
    return std::ranges::any_of(tested.operands, is_foreign);
  });
  // One branch can test the variables of two statements. Then neither has them all.
  if (!owners.empty()) branch.owners = std::move(owners);
}

StatementIds Landmarks::next_branches(std::uint32_t instruction) const {
  const std::vector<Instruction>& instructions = text_.code.flow().instructions;
  for (std::size_t count = 0; instruction != function_exit && count < instructions.size(); ++count) {
    if (const auto found = filed_.find(instruction); found != filed_.end()) return found->second.owners;
    if (instructions[instruction].next.empty()) break;
    instruction = instructions[instruction].next.front();
  }
  return {};
}

std::vector<Landmark> Landmarks::along(const Path& path, Stretch stretch, Witnesses witnesses) const {
  std::vector<Landmark> landmarks;
  std::map<std::uint32_t, Landmark> widened;
  std::uint32_t last_child = none;
  // The branch that led into an inlined call tells which of its tests were passed by.
  for (std::size_t position = stretch.first == 0 ? 0 : stretch.first - 1; position < stretch.end; ++position) {
    const std::uint32_t index = path.instructions[position];
    if (!filed_.contains(index)) continue;
    const auto [known, is_new] = widened.try_emplace(index, filed_.at(index));
    // Only the first branch of an inlined call can have been joined with a test outside it.
    const bool is_inside_call =
        known->second.child != none && std::exchange(last_child, known->second.child) == known->second.child;
    if (is_new) add_other_owners(known->second, is_inside_call);
    if (is_new && !known->second.is_call && known->second.child == none && known->second.owners.size() > 1)
      drop_owners_of_other_operands(known->second, index);
    Landmark landmark = known->second;
    landmark.position = position;
    const Instruction& instruction = text_.code.flow().instructions[index];
    landmark.is_call |= instruction.is_tail_call && path.after(position) == function_exit;
    for (const std::uint32_t next : instruction.next) {
      if (next != path.after(position)) std::ranges::copy(next_branches(next), std::back_inserter(landmark.passed_by));
    }
    if (witnesses == Witnesses::nothing || position < stretch.first) landmark.owners.clear();
    landmark.is_optional |= landmark.owners.empty() || (witnesses == Witnesses::calls && landmark.child != none);
    if (landmark.is_call || witnesses == Witnesses::branches_and_calls) landmarks.push_back(std::move(landmark));
  }
  return landmarks;
}

}  // namespace probeline
