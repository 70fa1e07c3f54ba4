#include "statements/tested_variables.h"

#include <algorithm>

#include "base/bits.h"
#include "variables/site_variables.h"

namespace probeline {
namespace {

constexpr std::size_t longest_look_back = 24;

/// By location, the bits that a branch depends on. A byte or a flag is often set amid others that do not count.
using WantedBits = std::array<std::uint64_t, location_count>;

/// From what is wanted after an operation to what is before it. False if it has no part in that.
bool step_back(const MicroOperation& operation, WantedBits& wanted) {
  const bool is_end = operation.opcode == Opcode::branch || operation.opcode == Opcode::jump;
  const std::uint64_t result = is_end                        ? UINT64_MAX
                               : operation.to == no_location ? 0
                                                             : std::exchange(wanted.at(operation.to), 0);
  if (result == 0) return false;
  const std::uint64_t all = operation.opcode == Opcode::load ? UINT64_MAX : low_mask(operation.bits);
  std::uint64_t of_a = all, of_b = all;
  if (operation.opcode == Opcode::insert) of_a = result & ~all;
  if (operation.opcode == Opcode::bit_or || operation.opcode == Opcode::insert) of_b = result & all;
  if (operation.opcode == Opcode::bit_or || operation.opcode == Opcode::bit_and)
    of_a = result & all &
           (operation.opcode == Opcode::bit_and && operation.b.is_constant()
                ? static_cast<std::uint64_t>(operation.b.number)
                : all);
  if (operation.opcode == Opcode::condition &&
      (operation.condition < FlagCondition::below || operation.condition > FlagCondition::not_above))
    of_a = ~std::uint64_t{below_flag};
  for (const auto& [input, bits] : {std::pair(operation.a, of_a), {operation.b, of_b}, {operation.c, all}}) {
    if (!input.is_constant()) wanted.at(input.location) |= bits;
  }
  return true;
}

/// Follows the flags back to registers, and those further back. `visit` may take registers off the wanted ones.
/// It gives those that were set too long before.
template <class Visit>
std::uint32_t follow_back(const MappedFunction& function, std::uint32_t branch, Visit visit) {
  WantedBits wanted{};
  std::uint32_t registers = 0;
  std::uint32_t index = branch;
  for (std::size_t taken = 0; taken < longest_look_back; ++taken) {
    const Instruction& instruction = function.flow().instructions[index];
    if (index != branch && instruction.is_call()) break;
    bool has_part = index == branch;
    for (auto operation = instruction.operations.rbegin(); operation != instruction.operations.rend(); ++operation) {
      if (index == branch || operation->to != no_location) has_part |= step_back(*operation, wanted);
    }
    registers = 0;
    for (unsigned number = 0; number < flags_location; ++number)
      registers |= wanted.at(number) != 0 && number != function.image().arch->stack_pointer ? 1U << number : 0;
    if (has_part) visit(index, registers);
    for (unsigned number = 0; number < flags_location; ++number) wanted.at(number) *= registers >> number & 1;
    if (instruction.previous.size() != 1) break;
    index = instruction.previous.front();
  }
  return registers;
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
    return std::ranges::any_of(function.flow().instructions[index].operations, [&](const MicroOperation& test) {
      return test.opcode == Opcode::compare && test.bits == 8 && test.b == Input() &&
             (set_of(test.a.location) & untraced) != 0;
    });
  });
}

}  // namespace probeline
