// What the registers hold at each instruction of a function, on all paths, in terms of the instructions that made it.
// That follows a pointer through moves, additions and spills, and it finds the frame where no call frame information
// does.
#pragma once

#include <array>
#include <compare>
#include <map>
#include <optional>
#include <vector>

#include "code/flow_graph.h"

namespace probeline {

/// A value that is not known as a sum of another and a number.
struct ValueTerm {
  enum class Kind : std::uint8_t {
    zero,
    at_entry,  ///< What the register `number` held.
    merged,    ///< What the register `number` holds at `instruction`, where paths with different values meet.
    loaded,    ///< What the access `number` of `instruction` read.
    indexed,   ///< The base and the scaled index of the assignment of `instruction`.
    made,      ///< Whatever else `instruction` left in the register `number`.
  };
  Kind kind = Kind::zero;
  std::uint8_t number = 0;
  std::uint32_t instruction = 0;
  friend auto operator<=>(const ValueTerm&, const ValueTerm&) = default;  // NOLINT(modernize-use-nullptr)
};

/// As the `number` of what an instruction has made: the address of the symbol that it imports.
inline constexpr unsigned imported_address = 0xff;

struct SymbolicValue {
  ValueTerm term;
  std::int64_t offset = 0;
  bool is_narrow = false;  ///< Only its low 32 bits are sure to be the sum's.
  friend bool operator==(const SymbolicValue&, const SymbolicValue&) = default;
  friend SymbolicValue operator+(SymbolicValue value, std::int64_t more) {
    value.offset =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(value.offset) + static_cast<std::uint64_t>(more));
    return value;
  }
};

/// `base + index * scale`
struct SymbolicAddress {
  SymbolicValue base;
  std::optional<SymbolicValue> index;
  unsigned scale = 1;
};

class RegisterValues {
 public:
  /// The graph has to outlive it.
  RegisterValues(const Image& image, const FlowGraph& flow);

  const Transfer& transfer_at(std::uint32_t instruction) const { return transfers_[instruction]; }
  /// The rest is only about instructions that a known path leads to, and about the time before they run.
  bool reaches(std::uint32_t instruction) const { return before_[instruction].has_value(); }
  SymbolicValue in_register(std::uint32_t instruction, unsigned number) const {
    return before_[instruction]->registers.at(number);
  }
  std::optional<SymbolicValue> in_slot(std::uint32_t instruction, SymbolicValue address) const;
  SymbolicAddress evaluate(std::uint32_t instruction, const MemoryOperand& sum) const {
    return evaluate(*before_[instruction], instruction, sum);
  }
  /// What each instruction before a merge brings to it.
  std::vector<std::pair<std::uint32_t, SymbolicValue>> sources_of(ValueTerm merged) const;
  /// The caller's stack pointer (the CFA).
  SymbolicValue frame_address() const;
  bool is_in_frame(SymbolicValue address) const { return address.term == frame_address().term; }
  /// A register, and the distance from it to the CFA.
  std::optional<std::pair<unsigned, std::int64_t>> frame_rule(std::uint32_t instruction) const;

 private:
  struct State {
    std::array<SymbolicValue, 32> registers;
    std::map<std::int64_t, SymbolicValue> slots;  ///< Of 8 bytes, by their offset in the frame.
    friend bool operator==(const State&, const State&) = default;
  };
  SymbolicAddress evaluate(const State& state, std::uint32_t instruction, const MemoryOperand& sum) const;
  State after(std::uint32_t instruction, std::int64_t& lowest_shared_slot) const;
  void access_memory(std::uint32_t instruction, std::uint8_t number, State& next) const;
  std::optional<State> meet(std::uint32_t instruction, bool keeps_merges);

  const Image& image_;
  const FlowGraph& flow_;
  std::vector<Transfer> transfers_;
  std::vector<std::uint32_t> in_use_;  ///< By instruction: a bit for each register that is still needed behind it.
  std::vector<std::optional<State>> before_;
  std::int64_t lowest_shared_slot_ = INT64_MAX;  ///< From there on, a pointer into the frame may reach the slots.
};

}  // namespace probeline
