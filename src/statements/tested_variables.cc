#include "statements/tested_variables.h"

#include <algorithm>

#include "variables/site_variables.h"

namespace probeline {
namespace {

constexpr std::size_t longest_look_back = 24;

/// Follows the flags back to registers, and those further back. `visit` may take registers off the wanted ones.
/// It gives those that were set too long before.
template <class Visit>
std::uint32_t follow_back(const MappedFunction& function, std::uint32_t branch, Visit visit) {
  std::uint32_t wanted = 0;
  bool wants_flags = false;
  std::uint32_t index = branch;
  for (std::size_t taken = 0; taken < longest_look_back; ++taken) {
    const Instruction& instruction = function.flow().instructions[index];
    if (index != branch && instruction.is_call()) break;
    if (index == branch || (wants_flags && instruction.effect.sets_flags) ||
        (wanted & instruction.effect.writes) != 0) {
      wants_flags = instruction.effect.reads_flags || (wants_flags && !instruction.effect.sets_flags);
      wanted = ((wanted & ~instruction.effect.writes) | instruction.effect.reads) &
               ~(1U << function.image().arch->stack_pointer);
      visit(index, wanted);
    }
    if (instruction.previous.size() != 1) break;
    index = instruction.previous.front();
  }
  return wanted;
}

}  // namespace

std::vector<std::uint32_t> instructions_feeding(const MappedFunction& function, std::uint32_t instruction) {
  std::vector<std::uint32_t> instructions;
  follow_back(function, instruction,
              [&](std::uint32_t index, std::uint32_t& /*wanted*/) { instructions.push_back(index); });
  return instructions;
}

namespace {

std::uint32_t find_tested(const MappedFunction& function, std::uint32_t scope, std::uint32_t instruction,
                          std::vector<std::set<std::string>>& tested) {
  return follow_back(function, instruction, [&](std::uint32_t index, std::uint32_t& wanted) {
    const ResolvedSite site{.position = function.position_of(index), .scope = scope, .view = Row::last_view - 1};
    auto variables = wanted == 0 ? fail(Error()) : VariablesAt::open(function.image(), site);
    std::map<std::uint32_t, std::set<std::string>> by_registers;
    for (const VariablesAt::Visible& visible : variables ? variables->locals() : std::vector<VariablesAt::Visible>()) {
      for (const Piece& piece : visible.fetch.storage)
        by_registers[registers_in(piece.expression) & wanted].emplace(visible.variable->name);
    }
    by_registers.erase(0);
    for (auto& [registers, names] : by_registers) {
      wanted &= ~registers;
      tested.push_back(std::move(names));
    }
  });
}

}  // namespace

std::vector<std::set<std::string>> tested_variables(const MappedFunction& function, std::uint32_t scope,
                                                    std::uint32_t instruction) {
  std::vector<std::set<std::string>> tested;
  find_tested(function, scope, instruction, tested);
  return tested;
}

bool tests_stored_truth(const MappedFunction& function, std::uint32_t scope, std::uint32_t instruction) {
  std::vector<std::set<std::string>> tested;
  const std::uint32_t untraced =
      find_tested(function, scope, instruction, tested) & ~(1U << function.image().arch->return_register);
  return std::ranges::any_of(instructions_feeding(function, instruction), [&](std::uint32_t index) {
    const Effect& effect = function.flow().instructions[index].effect;
    return effect.kind == Effect::Kind::test && effect.bits == 8 && effect.b.kind == Operand::Kind::in_register &&
           (effect.reads & untraced) != 0;
  });
}

}  // namespace probeline
