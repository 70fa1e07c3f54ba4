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

bool may_join_truths(const MicroOperation& operation) {
  const bool is_logical = operation.opcode == Opcode::bit_or || operation.opcode == Opcode::bit_and;
  const bool has_two_inputs =
      !operation.a.is_constant() && !operation.b.is_constant() && operation.a.location != operation.b.location;
  return operation.opcode == Opcode::select || (is_logical && has_two_inputs && operation.to != flags_location);
}

/// Takes the registers that variables have before an instruction off the wanted ones.
void find_holders(const MappedFunction& function, std::uint32_t scope, std::uint32_t instruction, WantedBits& wanted,
                  std::vector<std::set<std::string>>& tested) {
  std::uint32_t registers = 0;
  for (unsigned number = 0; number < flags_location; ++number) registers |= wanted.at(number) != 0 ? 1U << number : 0;
  const ResolvedSite site{.position = function.position_of(instruction), .scope = scope, .view = Row::last_view - 1};
  auto variables = registers == 0 ? fail(Error()) : VariablesAt::open(function.image(), site);
  if (!variables) return;
  std::map<std::uint32_t, std::set<std::string>> by_registers;
  for (const VariablesAt::Visible& visible : variables->locals()) {
    for (const Piece& piece : visible.fetch.storage)
      by_registers[registers_in(piece.expression) & registers].emplace(visible.variable->name);
  }
  by_registers.erase(0);
  for (auto& [held, names] : by_registers) {
    for (unsigned number = 0; number < flags_location; ++number) {
      if ((held >> number & 1) != 0) wanted.at(number) = 0;
    }
    tested.push_back(std::move(names));
  }
}

}  // namespace

TestedVariables tested_variables(const MappedFunction& function, std::uint32_t scope, std::uint32_t instruction) {
  TestedVariables tested;
  WantedBits wanted{};
  for (std::size_t taken = 0; taken < longest_look_back; ++taken) {
    const Instruction& code = function.flow().instructions[instruction];
    if (taken != 0 && code.is_call()) break;
    bool has_part = false;
    for (auto operation = code.operations.rbegin(); operation != code.operations.rend(); ++operation) {
      if ((taken != 0 && operation->to == no_location) || !step_back(*operation, wanted)) continue;
      has_part = true;
      tested.may_join_tests |= may_join_truths(*operation);
    }
    wanted.at(function.image().arch->stack_pointer) = 0;
    if (has_part) find_holders(function, scope, instruction, wanted, tested.operands);
    if (code.previous.size() != 1) break;
    instruction = code.previous.front();
  }
  return tested;
}

}  // namespace probeline
