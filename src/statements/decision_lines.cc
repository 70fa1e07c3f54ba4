#include "statements/decision_lines.h"

#include <algorithm>
#include <set>

#include "dwarf/variables.h"
#include "resolve/frames.h"

namespace probeline {
namespace {

/// The instructions that surely ran just before, the branch first.
std::vector<std::uint32_t> lead_up_to(const FlowGraph& flow, std::uint32_t instruction) {
  constexpr std::size_t longest = 24;
  std::vector<std::uint32_t> instructions{instruction};
  while (instructions.size() < longest && flow.instructions[instructions.back()].previous.size() == 1)
    instructions.push_back(flow.instructions[instructions.back()].previous.front());
  return instructions;
}

std::uint32_t line_in(const MappedFunction& function, std::uint32_t scope, std::uint32_t instruction) {
  const ResolvedSite site = site_of_instruction(function, instruction);
  return site.scope == scope ? site.source.line : 0;
}

/// A line that declares or assigns a variable is no test, nor is one with many statements.
bool may_be_test(const MappedFunction& function, std::uint32_t scope, const Row& row) {
  const Unit& unit = function.unit();
  const auto locals =
      function.image().variables().and_then([&](VariableReader* reader) { return reader->locals(unit, scope); });
  const auto is_touched = [&](const Variable& variable) {
    return variable.line == row.line ||
           std::ranges::count(variable.locations().ranges, LocationView{row.address, row.view + 1U},
                              &LiveRange::from) != 0;
  };
  const auto is_same_line = [&](const Row& other) { return other.is_statement != 0 && other.source() == row.source(); };
  return locals && std::ranges::none_of((*locals)->variables, is_touched) &&
         std::ranges::count_if(unit.rows_in({row.address, row.address + 1}), is_same_line) == 1;
}

bool has_opcode(const Instruction& instruction, Opcode opcode) {
  return std::ranges::count(instruction.operations, opcode, &MicroOperation::opcode) != 0;
}

/// The one that sets the flags for an instruction, which may be that one itself.
const Instruction& comparison_for(const MappedFunction& function, std::uint32_t instruction) {
  const std::vector<Instruction>& instructions = function.flow().instructions;
  for (const std::uint32_t index : lead_up_to(function.flow(), instruction)) {
    if (has_opcode(instructions[index], Opcode::compare) || has_opcode(instructions[index], Opcode::compare_sum))
      return instructions[index];
  }
  return instructions[instruction];
}

/// As GCC does for `end = start + len; if (end < start)`, under the line of the addition.
bool tests_carry(const MappedFunction& function, std::uint32_t instruction) {
  const auto tests_below = [](const MicroOperation& operation) {
    return operation.condition == FlagCondition::below || operation.condition == FlagCondition::not_below;
  };
  return std::ranges::any_of(function.flow().instructions[instruction].operations, tests_below) &&
         has_opcode(comparison_for(function, instruction), Opcode::compare_sum);
}

/// The decision that surely ran last before one, if the two have a way out in common. Else `none`.
std::uint32_t joined_before(const FlowGraph& flow, std::uint32_t instruction) {
  const std::vector<std::uint32_t>& targets = flow.instructions[instruction].next;
  for (const std::uint32_t index : lead_up_to(flow, instruction)) {
    const Instruction& earlier = flow.instructions[index];
    if (index == instruction || (!earlier.is_decision() && !earlier.is_call())) continue;
    return std::ranges::find_first_of(earlier.next, targets) != earlier.next.end() ? index : none;
  }
  return none;
}

/// Of `if (a || b) return -1; if (c) return -1;`, GCC may file the branch for `b` under the second line. So the first
/// of a line's branches may be the last of the line before. Gives that line, or 0.
std::uint32_t line_joined_before(const MappedFunction& function, const ResolvedSite& site, std::uint32_t instruction) {
  const FlowGraph& flow = function.flow();
  const std::uint32_t before = joined_before(flow, instruction);
  for (std::uint32_t after = 0; before != none && after < flow.instructions.size(); ++after) {
    if (flow.instructions[after].is_decision() && joined_before(flow, after) == instruction &&
        line_in(function, site.scope, after) == site.source.line)
      return line_in(function, site.scope, before);
  }
  return 0;
}

/// Whether a test may start just before the branch that has none of its own.
bool follows_test_without_branch(const MappedFunction& function, const ResolvedSite& site, std::uint32_t instruction) {
  const FlowGraph& flow = function.flow();
  const std::uint32_t own = site.source.line;
  std::vector<std::uint32_t> lines;
  std::set<std::uint32_t> with_code;
  for (const std::uint32_t index : lead_up_to(flow, instruction)) {
    const Instruction& earlier = flow.instructions[index];
    const std::uint32_t line = line_in(function, site.scope, index);
    if (index != instruction && (earlier.is_call() || (earlier.is_decision() && line != own))) break;
    with_code.insert(line);
    for (const Row& row : function.unit().rows_in({earlier.address, earlier.address + 1})) {
      if (row.is_statement != 0 && function.unit().function_of(site.scope).owns(row.source()) &&
          !with_code.contains(row.line) && may_be_test(function, site.scope, row))
        lines.push_back(row.line);
    }
  }

  for (std::uint32_t index = 0; index < flow.instructions.size() && !lines.empty(); ++index) {
    if (flow.instructions[index].is_decision() || has_opcode(flow.instructions[index], Opcode::select))
      std::erase(lines, line_in(function, site.scope, index));
  }
  return !lines.empty();
}

/// Clang gives joined tests the first one's line, and the others no row at all.
bool may_have_lost_its_row(const MappedFunction& function, const ResolvedSite& site, std::uint32_t instruction) {
  const Unit& unit = function.unit();
  const auto is_close_below = [&](const Row& row) {
    return row.file == site.source.file && row.line - site.source.line - 1 < 2;
  };
  const auto is_branch_of_line = [&](std::uint32_t index) {
    return index != instruction && function.flow().instructions[index].is_decision() &&
           line_in(function, site.scope, index) == site.source.line;
  };
  return std::ranges::any_of(lead_up_to(function.flow(), instruction), is_branch_of_line) &&
         std::ranges::none_of(unit.rows_in(unit.ranges_of(site.position.real).front()), is_close_below);
}

/// Whether the line makes the same comparison elsewhere too. Compilers copy a test for each outcome of another, which
/// then needs no branch, so the line table may show nothing of the one that decided.
bool is_copied_test(const MappedFunction& function, const ResolvedSite& site, std::uint32_t instruction) {
  const Instruction& own = comparison_for(function, instruction);
  const auto has_same_bytes = [&](const Instruction& other) {
    return std::ranges::equal(function.image().bytes_at(own.address).first(own.decoded.size),
                              function.image().bytes_at(other.address).first(other.decoded.size));
  };
  for (std::uint32_t index = 0; has_opcode(own, Opcode::compare) && index < function.flow().instructions.size();
       ++index) {
    const Instruction& other = function.flow().instructions[index];
    if (&other != &own && has_opcode(other, Opcode::compare) && has_same_bytes(other) &&
        function.position_of(index).innermost() == site.scope &&
        line_in(function, site.scope, index) == site.source.line)
      return true;
  }
  return false;
}

}  // namespace

ResolvedSite site_in_own_file(const Position& position) {
  // The view is that of the instruction, and still counts as a line's for looking names up.
  ResolvedSite site{.position = position, .view = Row::last_view - 1};
  if (position.real == none) return site;
  const Unit& unit = *position.unit;
  site.scope = position.innermost();
  site.source = line_at(position, site.scope);
  while (site.scope != position.real) {
    const Function& function = unit.function_of(site.scope);
    if (function.owns(site.source) && function.declaration.file == position.file()) break;
    site.source = unit.scopes[site.scope].call;
    site.scope = unit.scopes[site.scope].parent;
  }
  return site;
}

bool may_stand_for_other_test(const MappedFunction& function, std::uint32_t instruction) {
  const ResolvedSite site = site_of_instruction(function, instruction);
  if (site.scope == none) return false;
  const auto is_another = [&](std::uint32_t line) { return line != 0 && line != site.source.line; };
  return site.source.line == 0 || tests_carry(function, instruction) ||
         is_another(line_joined_before(function, site, instruction)) ||
         follows_test_without_branch(function, site, instruction) ||
         may_have_lost_its_row(function, site, instruction) || is_copied_test(function, site, instruction);
}

}  // namespace probeline
