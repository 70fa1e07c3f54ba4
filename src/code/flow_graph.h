// A function's control flow, instruction by instruction.
#pragma once

#include <compare>
#include <string>
#include <vector>

#include "code/function_code.h"
#include "code/refusals.h"

namespace probeline {

/// In place of an instruction's number: the function's exit.
inline constexpr std::uint32_t function_exit = none;

struct Instruction : LinkedInstruction {
  MicroOperations operations;
  std::vector<std::uint32_t> next;  ///< Of a branch, the next instruction comes first.
  std::vector<std::uint32_t> previous;
  std::string callee;         ///< What it calls or leaves the function for; empty if that is indirect.
  bool is_tail_call = false;  ///< If it goes to `function_exit`.
  /// A static key, an alternative or a fault's handler gives it an edge that its bytes do not show.
  bool is_patched_edge = false;

  bool is_decision() const { return next.size() > 1; }
  bool is_padding() const {
    return decoded.flow == DecodedInstruction::Flow::trap ||
           (decoded.flow == DecodedInstruction::Flow::next && operations.empty());
  }
  bool is_call() const { return decoded.flow == DecodedInstruction::Flow::call; }
  std::optional<unsigned> target_register() const { return target_register_of(operations); }
};

/// Control passing from one instruction to another.
struct Edge {
  static constexpr std::uint32_t anywhere = none - 1;  ///< As `from`: each time that `to` runs.

  std::uint32_t from = anywhere;
  std::uint32_t to = 0;

  friend auto operator<=>(const Edge&, const Edge&) = default;  // NOLINT(modernize-use-nullptr)
};

struct FlowGraph {
  std::vector<Instruction> instructions;  ///< The first is the entry.
  std::vector<std::string> blind;         ///< Where edges may be missing.

  static FlowGraph build(const Image& image, const KernelTables& tables, const Symbol& function,
                         std::span<const Range> ranges);

  /// False without instructions, and if some bytes are none: what follows those may be decoded from the middle of one.
  bool is_decoded() const { return !instructions.empty() && std::ranges::all_of(instructions, &Instruction::is_valid); }
  /// `none` if no instruction starts there.
  std::uint32_t instruction_at(LinkAddress address) const;
  bool starts_block(std::uint32_t instruction) const {
    const std::vector<std::uint32_t>& previous = instructions[instruction].previous;
    return instruction == 0 || previous.size() != 1 || previous.front() != instruction - 1 ||
           instructions[instruction - 1].is_decision();
  }
  /// The first instruction of the basic block that an instruction is in.
  std::uint32_t block_of(std::uint32_t instruction) const;
};

}  // namespace probeline
