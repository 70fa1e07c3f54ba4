#include "statements/row_decisions.h"

#include <algorithm>
#include <set>

#include "dwarf/variables.h"
#include "statements/decision_lines.h"
#include "statements/tested_variables.h"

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

/// As GCC does for `end = start + len; if (end < start)`, under the line of the addition.
bool tests_carry(const MappedFunction& function, std::uint32_t instruction) {
  const std::vector<Instruction>& instructions = function.flow().instructions;
  const FlagTest test = instructions[instruction].effect.condition;
  const std::vector<std::uint32_t> before = instructions_feeding(function, instruction);
  const auto setter =
      std::ranges::find_if(before, [&](std::uint32_t index) { return instructions[index].effect.sets_flags; });
  return (test == FlagTest::below || test == FlagTest::not_below) && setter != before.end() &&
         instructions[*setter].effect.writes != 0;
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

/// The instruction that compares for an instruction, which may be the instruction itself.
const Effect& comparison_for(const MappedFunction& function, std::uint32_t instruction) {
  const std::vector<Instruction>& instructions = function.flow().instructions;
  for (const std::uint32_t index : instructions_feeding(function, instruction)) {
    if (!instructions[index].effect.reads_flags) return instructions[index].effect;
  }
  return instructions[instruction].effect;
}

}  // namespace

std::vector<std::uint32_t> rival_rows(const MappedFunction& function, const ResolvedSite& site,
                                      std::uint32_t instruction) {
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
  if (tests_carry(function, instruction)) lines.push_back(own + 1);
  for (std::uint32_t index = 0; index < flow.instructions.size() && !lines.empty(); ++index) {
    if (flow.instructions[index].is_decision() || flow.instructions[index].effect.kind == Effect::Kind::select)
      std::erase(lines, line_in(function, site.scope, index));
  }
  if (const std::uint32_t before = line_joined_before(function, site, instruction)) lines.push_back(before);
  if (own != 0 || lines.empty()) lines.push_back(own);
  sort_unique(lines);
  return lines;
}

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

bool is_copied_test(const MappedFunction& function, const ResolvedSite& site, std::uint32_t instruction) {
  const Effect& own = comparison_for(function, instruction);
  if (own.kind != Effect::Kind::compare && own.kind != Effect::Kind::test) return false;
  for (std::uint32_t index = 0; index < function.flow().instructions.size(); ++index) {
    const Effect& other = function.flow().instructions[index].effect;
    if (&other != &own && other.kind == own.kind && other.a == own.a && other.b == own.b &&
        function.position_of(index).innermost() == site.scope &&
        line_in(function, site.scope, index) == site.source.line)
      return true;
  }
  return false;
}

}  // namespace probeline
