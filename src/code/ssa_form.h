// A function in static single assignment form: what the registers, the flags and the frame's slots hold at each
// instruction, on all paths, in terms of the operations that made it. That follows a pointer through moves, additions
// and spills, and it finds the frame where no call frame information does.
#pragma once

#include <array>
#include <compare>
#include <memory>
#include <optional>
#include <vector>

#include "code/flow_graph.h"

namespace probeline {

/// Where a value comes into being.
struct Definition {
  enum class Kind : std::uint8_t {
    zero,         ///< Nowhere: it is what constants count from.
    at_entry,     ///< What the location `number` held.
    merged,       ///< What the location `number` holds at `instruction`, where paths with different values meet.
    merged_slot,  ///< The same, for the slot with the offset `number`.
    computed,     ///< By the operation `number` of `instruction`.
    clobbered,    ///< What the callee of `instruction` left in the location `number`.
    imported,     ///< The address of the symbol that `instruction` imports.
  };
  Kind kind = Kind::zero;
  std::int16_t number = 0;
  std::uint32_t instruction = 0;
  friend auto operator<=>(const Definition&, const Definition&) = default;  // NOLINT(modernize-use-nullptr)
};

/// A value as the sum of an earlier one and a number, however it was copied on the way.
struct SymbolicValue {
  Definition term;
  std::int64_t offset = 0;
  bool is_narrow = false;  ///< Only its low 32 bits are sure to be the sum's.

  bool is_constant() const { return term.kind == Definition::Kind::zero; }
  friend bool operator==(const SymbolicValue&, const SymbolicValue&) = default;
  friend SymbolicValue operator+(SymbolicValue value, std::int64_t more) {
    value.offset =
        static_cast<std::int64_t>(static_cast<std::uint64_t>(value.offset) + static_cast<std::uint64_t>(more));
    return value;
  }
};

/// As a `scale`: the index is multiplied by another register.
inline constexpr unsigned unknown_scale = 0;

/// `base + index * scale`
struct SymbolicAddress {
  SymbolicValue base;
  std::optional<SymbolicValue> index;
  unsigned scale = 1;
};

/// A load, a store, or both at one address.
struct MemoryAccess {
  SymbolicAddress address;
  unsigned size = 0;  ///< In bytes.
  bool reads = false;
  bool writes = false;
  bool is_per_cpu = false;
  std::size_t operation = 0;  ///< The first of the instruction's that makes it.
};

class SsaForm {
 public:
  /// The graph has to outlive it.
  SsaForm(const Arch& arch, const FlowGraph& flow);

  struct Use {
    Definition definition;  ///< The last write, be it only a copy.
    SymbolicValue value;
    friend bool operator==(const Use&, const Use&) = default;
  };

  /// The rest is only about instructions that a known path leads to, and about the time before they run.
  bool reaches(std::uint32_t instruction) const { return before_[instruction] != nullptr; }
  const Use& in(std::uint32_t instruction, unsigned location) const { return before_[instruction]->held.at(location); }
  SymbolicValue in_register(std::uint32_t instruction, unsigned number) const { return in(instruction, number).value; }
  std::optional<SymbolicValue> in_slot(std::uint32_t instruction, SymbolicValue address) const;

  /// Null unless it is `computed`.
  const MicroOperation* operation_of(Definition definition) const;
  /// The `a`, `b` and `c` of an operation. For a load from the frame, `b` has the function's last store there.
  const std::array<Use, 3>& inputs_of(Definition computed) const { return inputs_[index_of(computed)]; }
  /// What each instruction before a merge brings to it.
  std::vector<std::pair<std::uint32_t, Use>> sources_of(Definition merged) const;
  /// If it is the sum of two values, or the multiple of one.
  std::optional<SymbolicAddress> sum_of(SymbolicValue value) const;
  /// If it is what a load has read.
  std::optional<MemoryAccess> load_of(Definition definition) const;
  std::vector<MemoryAccess> accesses(std::uint32_t instruction) const;

  /// The caller's stack pointer (the CFA).
  SymbolicValue frame_address() const;
  bool is_in_frame(SymbolicValue address) const { return address.term == frame_address().term; }
  /// A register, and the distance from it to the CFA.
  std::optional<std::pair<unsigned, std::int64_t>> frame_rule(std::uint32_t instruction) const;

 private:
  struct Slot {
    std::int16_t offset = 0;  ///< From the stack pointer at the entry.
    std::uint8_t size = 0;
    bool is_known = false;  ///< All 8 bytes surely have that value.
    Use stored;
    friend bool operator==(const Slot&, const Slot&) = default;
  };
  struct State {
    std::array<Use, first_temporary> held;
    std::vector<Slot> slots;                 ///< By offset.
    std::int64_t lowest_shared = INT64_MAX;  ///< From there on, a pointer into the frame may reach the slots.

    const Slot* slot_at(std::int64_t offset) const;
    void doubt_slots_from(std::int64_t offset);
    void join(const State& other, std::uint32_t instruction, bool keeps_merges);
    friend bool operator==(const State&, const State&) = default;
  };
  std::size_t index_of(Definition computed) const {
    return first_inputs_[computed.instruction] + static_cast<std::size_t>(computed.number);
  }
  std::optional<State> meet(std::uint32_t instruction, bool keeps_merges) const;
  void run(std::uint32_t instruction, State& state);
  SymbolicValue fold(Definition computed) const;
  SymbolicValue relocated(std::uint32_t instruction, SymbolicValue constant) const;
  MemoryAccess access_of(Definition computed) const;
  SymbolicValue run_load(Definition load, const State& state);
  void run_store(Definition store, State& state) const;
  void note_shared(std::uint32_t instruction, Location to, SymbolicValue value, State& state) const;

  const Arch& arch_;
  const FlowGraph& flow_;
  std::vector<LocationSet> in_use_;             ///< By instruction: the registers that are still needed after it.
  std::vector<std::unique_ptr<State>> before_;  ///< Null where no path leads, as in megabytes of padding.
  std::vector<std::unique_ptr<State>> after_;   ///< Only for the last instruction of a block.
  std::vector<std::array<Use, 3>> inputs_;      ///< By operation.
  std::vector<std::size_t> first_inputs_;       ///< By instruction.
};

}  // namespace probeline
