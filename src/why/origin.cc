#include "why/origin.h"

#include <algorithm>
#include <set>

#include "base/errno_names.h"
#include "code/machine_state.h"

namespace probeline {
namespace {

using OriginKind = Origin::Kind;

/// What an edge that was not taken could have returned, at best.
enum class Alternative { the_same, another_error, success };

class BranchFinder {
 public:
  BranchFinder(const CodeContext& code, const Path& path, std::uint64_t returned)
      : code_(code), path_(path), returned_(returned), live_(live_locations(code)) {}

  /// A branch in the code that unlocks and frees decides nothing, since both its edges return the same.
  /// One that only chose between errors may be the reason, or merely not have left.
  std::vector<std::size_t> find(std::size_t set_at) {
    std::vector<std::size_t> found;
    const std::vector<std::pair<std::size_t, MachineState>> decisions = last_decisions();
    for (auto decision = decisions.rbegin(); decision != decisions.rend(); ++decision) {
      const auto& [position, state] = *decision;
      const Alternative other = alternative_to(position, state);
      if (other != Alternative::the_same && is_shared_exit(position, state, path_.instructions[set_at])) {
        settled_[path_.instructions[position]] = path_.after(position);
      } else if (other != Alternative::the_same) {
        found.insert(found.begin(), position);
        if (other == Alternative::success) break;
      }
    }
    return found;
  }

  std::vector<std::size_t> find_around(std::size_t deciding) {
    constexpr std::size_t most_branches = 12;
    std::vector<std::size_t> found{deciding};
    std::vector<std::pair<std::size_t, MachineState>> decisions = last_decisions();
    std::erase_if(decisions, [&](const auto& decision) { return decision.first >= deciding; });
    avoided_.insert(path_.instructions[deciding]);
    for (std::size_t count = 0; count < most_branches && !decisions.empty(); ++count, decisions.pop_back()) {
      const auto& [position, state] = decisions.back();
      const Alternative other = alternative_to(position, state);
      if (other == Alternative::another_error) break;
      if (other == Alternative::the_same) continue;
      found.insert(found.begin(), position);
      avoided_.insert(path_.instructions[position]);
    }
    return found;
  }

 private:
  /// Each with the constants that are known after it.
  std::vector<std::pair<std::size_t, MachineState>> last_decisions() const {
    constexpr std::size_t longest_look_back = 2048;
    std::vector<std::pair<std::size_t, MachineState>> decisions;
    MachineState state(code_, returned_);
    for (std::size_t position = 0; position < path_.instructions.size(); ++position) {
      const std::uint32_t index = path_.instructions[position];
      if (index == none) {
        state = MachineState(code_, returned_);
        decisions.clear();
        continue;
      }
      state.run(index);
      if (code_.flow.instructions[index].is_decision() && position + longest_look_back > path_.instructions.size())
        decisions.emplace_back(position, state);
    }
    return decisions;
  }

  Alternative alternative_to(std::size_t position, const MachineState& after) const {
    constexpr std::size_t most_states = 2000;
    Alternative best = Alternative::the_same;
    std::set<std::pair<std::uint32_t, MachineState>> seen;
    std::vector<std::pair<std::uint32_t, MachineState>> open;
    const auto go_on = [&](std::uint32_t from, const MachineState& state, std::uint32_t but) {
      for (const std::uint32_t next : code_.flow.instructions[from].next) {
        MachineState taken = state;
        if (next != but && (!settled_.contains(from) || settled_.at(from) == next) && taken.take_edge(from, next))
          open.emplace_back(next, std::move(taken));
      }
    };
    go_on(path_.instructions[position], after, path_.after(position));
    while (!open.empty()) {
      auto [index, state] = std::move(open.back());
      open.pop_back();
      if (index == function_exit) {
        const auto result = state.result().known.number(32);
        if (result == (returned_ & low_mask(32))) continue;
        if (!result || !is_error_number(sign_extend(*result, 32)) || !is_error_number(sign_extend(returned_, 32)))
          return Alternative::success;
        best = Alternative::another_error;
        continue;
      }
      const Instruction& instruction = code_.flow.instructions[index];
      state.forget_all_but(live_[index]);
      if (instruction.decoded.flow == DecodedInstruction::Flow::trap || avoided_.contains(index) ||
          (instruction.previous.size() > 1 && !seen.emplace(index, state).second))
        continue;
      if (seen.size() > most_states) return avoided_.empty() ? Alternative::success : Alternative::another_error;
      state.run(index);
      go_on(index, state, Edge::anywhere);
    }
    return best;
  }

  /// Whether a decision lies in code that several errors share, such as `if (retry) goto again;` after `out:`. It does
  /// if another path reaches it with another value in a register that holds ours. Ours was then chosen further up.
  bool is_shared_exit(std::size_t position, const MachineState& state, std::uint32_t setter) const {
    const std::vector<Instruction>& instructions = code_.flow.instructions;
    const auto sets_ours = [&](const MicroOperation& operation) {
      return operation.a.is_constant() && static_cast<std::int32_t>(operation.a.number) == sign_extend(returned_, 32);
    };
    for (Location holder = 0; holder < flags_location; ++holder) {
      if (state[holder].made_by != setter || !state[holder].known.number(32)) continue;
      std::set<std::uint32_t> seen;
      for (std::vector<std::uint32_t> open = instructions[path_.instructions[position]].previous; !open.empty();) {
        const std::uint32_t index = open.back();
        open.pop_back();
        const Instruction& instruction = instructions[index];
        const bool is_set = std::ranges::count(instruction.operations, holder, &MicroOperation::to) != 0 ||
                            (instruction.is_call() && holder == code_.image.arch->return_register);
        if (is_set && std::ranges::none_of(instruction.operations, sets_ours) &&
            std::ranges::count(path_.instructions, index) == 0)
          return true;
        if (!is_set && seen.insert(index).second) std::ranges::copy(instruction.previous, std::back_inserter(open));
      }
    }
    return false;
  }

  const CodeContext& code_;
  const Path& path_;
  std::uint64_t returned_;
  std::vector<std::uint64_t> live_;
  std::map<std::uint32_t, std::uint32_t> settled_;  ///< Decisions of a shared exit, and the edge that they took.
  std::set<std::uint32_t> avoided_;                 ///< No other way counts that passes one of these instructions.
};

/// The comparisons that a value is worked out from alone, as in `setcc; neg; and $-22`. False if it has other sources.
bool add_comparisons(const PathValues& values, ValueId id, std::vector<std::size_t>& positions, int depth = 0) {
  const PathValue& value = values[values.source_of(id)];
  if (value.operation.opcode == Opcode::condition) positions.push_back(values[value.inputs[0]].position);
  if (value.kind == PathValue::Kind::constant || value.operation.opcode == Opcode::condition) return true;
  const bool is_arithmetic = value.kind == PathValue::Kind::computed && value.operation.opcode != Opcode::load &&
                             value.operation.opcode != Opcode::unknown;
  return is_arithmetic && depth < 8 && std::ranges::all_of(value.inputs, [&](ValueId input) {
           return add_comparisons(values, input, positions, depth + 1);
         });
}

Origin origin_of_source(const PathValues& values, ValueId id, KnownBits wanted) {
  id = values.source_of(id);
  const PathValue& value = values[id];
  Origin origin{OriginKind::computed, {value.position}, id};
  if (value.kind == PathValue::Kind::unknown || value.known.contradicts(wanted)) return {};
  if (value.kind == PathValue::Kind::at_entry) return {OriginKind::argument, {}, id};
  if (value.kind == PathValue::Kind::constant) origin.kind = OriginKind::constant;
  if (value.kind == PathValue::Kind::result || value.kind == PathValue::Kind::kept) origin.kind = OriginKind::call;
  if (value.kind != PathValue::Kind::computed) return origin;
  if (std::vector<std::size_t> tests; value.operation.opcode != Opcode::select && add_comparisons(values, id, tests))
    return tests.empty() ? Origin{OriginKind::constant, {value.position}, id}
                         : Origin{OriginKind::selection, tests, id};
  if (value.operation.opcode != Opcode::select) return origin;

  const auto picks_first = values[value.inputs[2]].known.truth();
  std::vector<Origin> picked;
  for (const std::size_t side : {0U, 1U}) {
    Origin one = picks_first == (side != 0) ? Origin() : origin_of_source(values, value.inputs.at(side), wanted);
    const PathValue* test = values.comparison_of(value.inputs[2]);
    if (one.kind == OriginKind::constant)
      one = {OriginKind::selection, {test != nullptr ? test->position : value.position}, id};
    if (one.kind != OriginKind::unknown) picked.push_back(std::move(one));
  }
  if (picked.size() != 2) return picked.empty() ? Origin() : picked.front();
  std::ranges::copy(picked.back().positions, std::back_inserter(picked.front().positions));
  return {OriginKind::selection, picked.front().positions, id};
}

}  // namespace

Origin find_origin(const CodeContext& code, const Path& path, const PathValues& values, ValueId value,
                   std::optional<std::size_t> used_at) {
  // Code for an `int` leaves the upper half to chance, and errors fit the lower one.
  const KnownBits known = values[value].known;
  Origin origin = origin_of_source(values, value, KnownBits::of(known.value, known.mask & low_mask(32)));
  sort_unique(origin.positions);
  if (origin.kind != OriginKind::constant) return origin;
  std::vector<std::size_t> branches;
  if (!used_at) branches = BranchFinder(code, path, known.value).find(origin.positions.back());
  for (std::size_t position = used_at.value_or(0);
       branches.empty() && position-- > 0 && path.instructions[position] != none;) {
    const Instruction& instruction = code.flow.instructions[path.instructions[position]];
    if (instruction.is_decision() && !instruction.is_patched_edge) branches = {position};
  }
  if (!branches.empty()) return {OriginKind::branch, branches, origin.source};
  return path.has_gaps() ? Origin() : origin;
}

Origin origin_of_truth(const CodeContext& code, const Path& path, Origin origin) {
  if (origin.is_own_constant() || origin.kind == OriginKind::unknown || path.has_gaps()) return origin;
  for (std::size_t position = path.instructions.size();
       position-- > (origin.positions.empty() ? 0 : origin.positions.back());) {
    const Instruction& instruction = code.flow.instructions[path.instructions[position]];
    if (instruction.is_decision() && !instruction.is_patched_edge) return {OriginKind::branch, {position}};
  }
  return origin;
}

std::vector<std::size_t> branches_that_count(const CodeContext& code, const Path& path, std::size_t deciding,
                                             std::uint64_t result) {
  return BranchFinder(code, path, result).find_around(deciding);
}

const PathValue* tested_result(const PathValues& values, std::size_t position) {
  const PathValue* comparison = values.comparison_of(values.tested_at(position));
  if (comparison == nullptr) return nullptr;
  const PathValue* side = &values[values.source_of(comparison->inputs[0])];
  // arm64 tests the lowest bit or byte of a `bool` with a mask.
  const bool takes_bool =
      side->operation.b.is_constant() && (side->operation.b.number == 1 || side->operation.b.number == 0xff);
  if (side->operation.opcode == Opcode::bit_and && (side->inputs[0] == side->inputs[1] || takes_bool))
    side = &values[values.source_of(side->inputs[0])];
  return side->kind == PathValue::Kind::result ? side : nullptr;
}

bool was_found_equal(const Path& path, const PathValues& values, ValueId value) {
  for (std::size_t position = values[value].position; position < path.instructions.size(); ++position) {
    const PathValue* comparison = values.comparison_of(values.tested_at(position));
    if (comparison != nullptr && (comparison->known.value & zero_flag) != 0 &&
        values.source_of(comparison->inputs[0]) == value)
      return true;
  }
  return false;
}

}  // namespace probeline
