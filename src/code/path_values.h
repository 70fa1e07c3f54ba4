// The values along one path through a function. There each merge has one input, so each value has one definition. What
// the probes saw of the registers is carried forwards and backwards through the operations, which gives the arguments,
// the results of calls and the memory that was read.
#pragma once

#include <array>
#include <functional>
#include <map>

#include "code/flow_graph.h"
#include "code/known_bits.h"

namespace probeline {

struct Path {
  std::vector<std::uint32_t> instructions;  ///< In the order that they ran; `none` where some are unknown.
  std::vector<std::size_t> sighted_at;      ///< The position of each sighting.

  bool has_gaps() const { return std::ranges::count(instructions, none) != 0; }
  /// The instruction that ran next.
  std::uint32_t after(std::size_t position) const {
    return position + 1 < instructions.size() ? instructions[position + 1] : function_exit;
  }
};

/// From one position of a path up to another.
struct Stretch {
  std::size_t first = 0;
  std::size_t end = 0;

  friend auto operator<=>(const Stretch&, const Stretch&) = default;  // NOLINT(modernize-use-nullptr)
};

struct KnownMemory {
  std::uint64_t address;
  unsigned bytes;
  KnownBits known;
};

/// What is known before the instruction at a position runs or, at the path's end, after the last.
struct Observation {
  std::array<KnownBits, flags_location> registers;
  KnownInputs compared;  ///< The two sides of the comparison that set the flags, and what that has read from memory.
  std::vector<KnownMemory> memory;  ///< Only at the entry. Later ones lie over earlier ones.
};

/// What a function's instructions mean in the image that they are in.
struct CodeContext {
  const Image& image;
  const FlowGraph& flow;
  /// Whether a call leaves the register of return values as it was.
  std::function<bool(const Instruction& call)> keeps_result;

  /// Unknown if it is an address, since the image is loaded elsewhere than it was linked.
  KnownBits constant_in(const Instruction& instruction, std::int64_t number) const;
  /// Whether a call may change a location.
  bool is_clobbered(const Instruction& call, Location location) const;
};

enum class ValueId : std::uint32_t {};

struct PathValue {
  enum class Kind : std::uint8_t {
    unknown,
    constant,  ///< The instruction spells it as `operation.a`.
    at_entry,  ///< Of the register `operation.to`.
    result,    ///< Of a call.
    kept,      ///< Its first input, unless a callee has changed it.
    computed,
  };
  Kind kind = Kind::unknown;
  std::size_t position = 0;
  MicroOperation operation;
  std::array<ValueId, 3> inputs{};  ///< Of a load: its address, and what the path had stored there.
  KnownBits known;
  unsigned used_bits = 0;  ///< How many of them the first operation that read it took.
};

class PathValues {
 public:
  /// The observations are by position.
  PathValues(const CodeContext& code, const Path& path, const std::map<std::size_t, Observation>& observations);

  const PathValue& operator[](ValueId id) const { return values_[static_cast<std::size_t>(id)]; }
  /// Before the instruction at a position runs.
  ValueId in(std::size_t position, Location location) const;
  /// What the branch or indirect jump at a position goes by.
  ValueId tested_at(std::size_t position) const;
  /// The comparison that a truth value comes from, if it is one.
  const PathValue* comparison_of(ValueId truth) const;
  /// Past copies, extensions, and what was stored and loaded again.
  ValueId source_of(ValueId id) const;
  /// A stretch, widened to the calls before and after it.
  Stretch between_calls(Stretch stretch) const;
  /// What some bytes of memory held all through a stretch, going by the loads and stores in it or else before it.
  KnownBits in_memory(std::uint64_t address, unsigned bytes, Stretch stretch) const;

  /// Whether any of those bytes were read or written by the stretch's end. An access in it to an unknown address may
  /// be.
  bool may_have_accessed(std::uint64_t address, std::uint64_t bytes, Stretch stretch) const;

  struct Access {
    std::size_t position;
    MicroOperation operation;
    ValueId base, value;
  };
  const std::vector<Access>& accesses() const { return accesses_; }
  std::optional<std::uint64_t> address_of(const Access& access) const;

 private:
  PathValue& at(ValueId id) { return values_[static_cast<std::size_t>(id)]; }
  ValueId add(const PathValue& value);
  void define(Location location, ValueId id, std::size_t from_position);
  void observe(std::size_t position, const Observation& observation);
  void run(const Instruction& instruction, std::size_t position);
  void run_call(const Instruction& call, std::size_t position);
  KnownBits as_at_entry(const Access& load) const;
  ValueId last_stored(const Access& load);
  std::optional<std::int64_t> frame_offset_of(const Access& access) const;
  void propagate(PathValue& value);
  /// Those that touch some bytes in a stretch, and the last before it. The latest comes first.
  std::vector<const Access*> accesses_to(std::uint64_t address, std::uint64_t bytes, Stretch stretch) const;
  KnownBits byte_in_memory(std::uint64_t address, Stretch stretch) const;

  CodeContext code_;
  std::vector<PathValue> values_;  ///< The first stands for no value.
  std::array<std::vector<std::pair<std::size_t, ValueId>>, location_count> definitions_;
  std::map<std::size_t, ValueId> tested_;
  std::vector<Access> accesses_;
  std::vector<std::size_t> calls_;
  std::vector<KnownMemory> memory_at_entry_;       ///< Until it may have changed.
  std::map<ValueId, std::int64_t> frame_offsets_;  ///< From the stack pointer at the entry.
  std::int64_t lowest_shared_offset_ = 0;  ///< No pointer has led below this, so no callee changes what is there.
  std::map<std::int64_t, std::size_t> last_store_in_frame_;              ///< By offset, a number among the accesses.
  std::map<std::uint64_t, std::vector<std::size_t>> accesses_by_start_;  ///< Their numbers, in order.
};

}  // namespace probeline
