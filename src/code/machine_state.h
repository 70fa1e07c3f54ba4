// Runs instructions on partly known values, for paths that were not seen to run: those of a function without probes,
// and those that a branch did not take.
#pragma once

#include "code/path_values.h"

namespace probeline {

class MachineState {
 public:
  /// `wanted` is the result that the paths are explored for.
  MachineState(const CodeContext& code, std::uint64_t wanted);

  struct Cell {
    KnownBits known;
    std::uint32_t made_by = none;  ///< The instruction that the value is a copy or a test of.
    KnownBits supposed;            ///< What it is if that instruction made the wanted value.

    friend auto operator<=>(const Cell&, const Cell&) = default;  // NOLINT(modernize-use-nullptr)
  };
  const Cell& operator[](Location location) const { return cells_.at(location); }
  const Cell& result() const { return cells_.at(code_->image.arch->return_register); }
  bool may_be_wanted(const Cell& cell) const;

  /// False if that contradicts what is known.
  bool learn(Location location, KnownBits known);
  void set_memory(const KnownMemory& memory) { store(memory.address, memory.bytes, fresh(0, memory.known)); }
  /// For a start in the middle of a function: its slots then lie within the stack, above the stack pointer.
  void open_frame();
  void run(std::uint32_t instruction);
  /// After `run`: whether that instruction can go on to another. If so, the state takes that edge.
  bool take_edge(std::uint32_t instruction, std::uint32_t next);
  /// Makes states equal that differ only in registers that will not be read.
  void forget_all_but(std::uint64_t live_locations);
  /// Keeps what holds for both, and the wanted value wherever it is.
  void widen(const MachineState& other);
  /// Keeps only the bits that both know. True if that has changed anything.
  bool keep_shared_bits(const MachineState& other);
  /// A bit for each register that holds an error, and the next for all of memory.
  std::uint64_t holders_of_errors() const;

  friend bool operator<(const MachineState& a, const MachineState& b) {
    return std::tie(a.cells_, a.memory_) < std::tie(b.cells_, b.memory_);
  }

 private:
  struct Stored {
    unsigned bytes;
    Cell cell;
    friend auto operator<=>(const Stored&, const Stored&) = default;  // NOLINT(modernize-use-nullptr)
  };
  Cell fresh(std::uint32_t instruction, KnownBits known = {}) const;
  Cell load(std::optional<std::uint64_t> address, unsigned bytes, std::uint32_t instruction) const;
  void store(std::optional<std::uint64_t> address, unsigned bytes, const Cell& cell);
  void note_shared(const Cell& pointer);
  void forget_shared_memory();
  void run_call(std::uint32_t instruction);

  const CodeContext* code_;
  KnownBits wanted_;
  std::array<Cell, location_count> cells_;
  std::map<std::uint64_t, Stored> memory_;
  std::uint64_t lowest_shared_;  ///< Below this, no pointer into the frame has been handed on.
  Cell tested_;
};

/// By instruction: a bit for each location that may be read before it is written.
std::vector<std::uint64_t> live_locations(const CodeContext& code);

}  // namespace probeline
