#include "why/value_flow.h"

#include <map>
#include <memory>
#include <set>

#include "base/bits.h"

namespace probeline {
namespace {

constexpr std::size_t never = SIZE_MAX;

struct Source;
using Known = std::shared_ptr<const Source>;  ///< Null if nothing is.

struct Source {
  Origin::Kind kind = Origin::Kind::computed;
  std::size_t position = never;
  std::uint64_t number = 0;         ///< Of a constant.
  bool may_be_stale = false;        ///< It lay on the stack, where a callee or a pointer can change it unseen.
  Known first, second;              ///< What a selection picks from; both null if it is arithmetic on the flags.
  std::size_t loaded_at = never;    ///< When it was last read from the stack.
  bool is_by_stored_truth = false;  ///< A selection by the outcome of earlier tests, any of which may have decided.
};

bool is_constant(const Known& value) { return value && value->kind == Origin::Kind::constant; }

struct Flags {
  std::size_t position = never;
  std::optional<std::pair<std::int64_t, std::int64_t>> compared;  ///< Sign-extended.
  Known subject = nullptr;                                        ///< The first operand.
};

std::optional<bool> holds(FlagTest test, const Flags& flags) {
  if (!flags.compared || test >= FlagTest::other) return std::nullopt;
  const auto [a, b] = *flags.compared;
  const auto [unsigned_a, unsigned_b] = std::pair(static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b));
  const std::array truths{a == b,
                          (a < b),
                          (a > b),
                          (unsigned_a < unsigned_b),
                          (unsigned_a > unsigned_b),
                          static_cast<std::int64_t>(unsigned_a - unsigned_b) < 0};
  return truths.at(static_cast<std::size_t>(test) / 2) == (static_cast<int>(test) % 2 == 0);
}

class RegisterState {
 public:
  RegisterState(const Arch& arch, const KeepsResult& keeps_result) : arch_(&arch), keeps_result_(&keeps_result) {}

  Known result() const { return read({Operand::Kind::in_register, arch_->return_register}); }

  Known in(unsigned number) const { return read({Operand::Kind::in_register, number}); }
  Known tested_by(const Instruction& branch) const {
    return branch.effect.reads_flags ? flags_.subject : read(branch.effect.a);
  }
  Known stored_by(const Instruction& instruction, std::size_t position) const {
    return evaluate(instruction.effect, position);
  }

  /// Which way a branch goes, if constants settle it.
  std::optional<bool> is_taken(const Instruction& instruction) const {
    if (instruction.decoded.flow != DecodedInstruction::Flow::branch) return std::nullopt;
    return holds(instruction.effect.condition,
                 instruction.effect.reads_flags ? flags_ : compare(instruction.effect, never));
  }

  void run(const Instruction& instruction, std::size_t position) {
    const Effect& effect = instruction.effect;
    if (instruction.is_call()) {
      // Compiled code does not read what a call may have changed, so the other registers can stay as they are.
      if (!(*keeps_result_)(instruction))
        cells_[{arch_->return_register, in_register}] = make({Origin::Kind::call, position});
      flags_ = {position};
      return;
    }
    const Known value = evaluate(effect, position);
    if (effect.sets_flags) flags_ = compare(effect, position);
    for (unsigned number = 0; number < 32; ++number) {
      if ((effect.writes >> number & 1) == 0) continue;
      std::erase_if(cells_, [&](const auto& cell) { return cell.first.first == number; });
      cells_[{number, in_register}] =
          effect.kind == Effect::Kind::other ? value : make({Origin::Kind::computed, position});
    }
    if (effect.to.kind == Operand::Kind::in_register || is_in_frame(effect.to)) cells_[cell_of(effect.to)] = value;
  }

  /// Where the constant that was set at a position is now.
  std::vector<Operand> holders_of(std::size_t position) const {
    std::vector<Operand> holders;
    for (const auto& [cell, value] : cells_) {
      if (!is_constant(value) || value->position != position) continue;
      holders.push_back(cell.second == in_register ? Operand{Operand::Kind::in_register, cell.first}
                                                   : Operand{Operand::Kind::memory, cell.first, cell.second});
    }
    return holders;
  }

  /// All that decides where it can still go, and what it returns.
  std::vector<std::int64_t> constants() const {
    std::vector<std::int64_t> all{flags_.compared ? 1 : 0, flags_.compared.value_or(std::pair(0, 0)).first,
                                  flags_.compared.value_or(std::pair(0, 0)).second};
    for (const auto& [cell, value] : cells_) {
      if (is_constant(value))
        all.insert(all.end(), {cell.first, cell.second, static_cast<std::int64_t>(value->number)});
    }
    return all;
  }

 private:
  using Cell = std::pair<unsigned, std::int64_t>;
  static constexpr std::int64_t in_register = INT64_MIN;

  static Known make(Source source) { return std::make_shared<const Source>(std::move(source)); }
  static Cell cell_of(const Operand& operand) {
    return {operand.base, operand.kind == Operand::Kind::memory ? operand.number : in_register};
  }

  bool is_in_frame(const Operand& operand) const {
    return operand.kind == Operand::Kind::memory &&
           (operand.base == arch_->stack_pointer || operand.base == arch_->frame_pointer);
  }

  Known read(const Operand& operand, std::size_t position = never) const {
    if (operand.kind == Operand::Kind::constant)
      return make({Origin::Kind::constant, position, static_cast<std::uint64_t>(operand.number)});
    const auto found = operand.kind == Operand::Kind::other ? cells_.end() : cells_.find(cell_of(operand));
    if (found != cells_.end()) return found->second;
    return operand.kind == Operand::Kind::in_register ? nullptr : make({Origin::Kind::computed, position});
  }

  Flags compare(const Effect& effect, std::size_t position) const {
    const Known a = read(effect.a);
    const Known b = read(effect.b);
    const bool is_settled = is_constant(a) && is_constant(b) && !a->may_be_stale && !b->may_be_stale;
    if (!is_settled || (effect.kind != Effect::Kind::compare && effect.kind != Effect::Kind::test))
      return {position, std::nullopt, a};
    if (effect.kind == Effect::Kind::test)
      return {position, std::pair(sign_extend(a->number & b->number, effect.bits), 0)};
    return {position, std::pair(sign_extend(a->number, effect.bits), sign_extend(b->number, effect.bits))};
  }

  Known evaluate(const Effect& effect, std::size_t position) const {
    if (effect.kind == Effect::Kind::move) {
      Known value = read(effect.a, position);
      if (!is_constant(value)) return value;
      return make({value->kind, value->position,
                   effect.extends_sign ? static_cast<std::uint64_t>(sign_extend(value->number, effect.bits))
                                       : value->number & low_mask(effect.bits),
                   value->may_be_stale || effect.to.kind == Operand::Kind::memory, nullptr, nullptr,
                   is_in_frame(effect.a) ? position : value->loaded_at});
    }
    if (effect.kind == Effect::Kind::select) {
      if (const auto picks_first = holds(effect.condition, flags_))
        return read(*picks_first ? effect.a : effect.b, position);
      const auto or_unknown = [&](const Known& value) {
        return value ? value : make({Origin::Kind::computed, position});
      };
      return make({Origin::Kind::selection, flags_.position == never ? position : flags_.position, 0, false,
                   or_unknown(read(effect.a, position)), or_unknown(read(effect.b, position)), never,
                   flags_.subject && flags_.subject->kind == Origin::Kind::selection});
    }
    if (effect.reads_flags && flags_.position != never) return make({Origin::Kind::selection, flags_.position});
    // `setcc; neg; and $-22` is a selection all the way.
    for (unsigned number = 0; number < 32; ++number) {
      const Known input = (effect.reads >> number & 1) != 0 ? read({Operand::Kind::in_register, number}) : nullptr;
      if (input && input->kind == Origin::Kind::selection && !input->first) return input;
    }
    return make({Origin::Kind::computed, position});
  }

  const Arch* arch_;
  const KeepsResult* keeps_result_;
  std::map<Cell, Known> cells_;
  Flags flags_;
};

std::optional<std::size_t> call_behind(const Known& value) {
  return value && value->kind == Origin::Kind::call ? std::optional(value->position) : std::nullopt;
}

RegisterState replay(const FlowGraph& graph, const Path& path, std::size_t end, const RegisterState& fresh) {
  RegisterState state = fresh;
  for (std::size_t position = 0; position < end; ++position) {
    if (path.instructions[position] == none) state = fresh;
    if (path.instructions[position] != none) state.run(graph.instructions[path.instructions[position]], position);
  }
  return state;
}

class OriginFinder {
 public:
  OriginFinder(const FlowGraph& graph, const Arch& arch, const Path& path, std::uint64_t returned, unsigned bits)
      : graph_(graph), return_register_(arch.return_register), path_(path), returned_(returned), bits_(bits) {}

  Origin find(const RegisterState& fresh) {
    RegisterState state = fresh;
    std::vector<std::pair<std::size_t, RegisterState>> decisions;
    for (std::size_t position = 0; position < path_.instructions.size(); ++position) {
      if (path_.instructions[position] == none) {
        state = fresh;
        decisions.clear();
        continue;
      }
      const Instruction& instruction = graph_.instructions[path_.instructions[position]];
      state.run(instruction, position);
      const auto is_taken = instruction.next.size() == 2 ? state.is_taken(instruction) : std::nullopt;
      if (instruction.is_decision() &&
          (!is_taken || instruction.next[*is_taken ? 1 : 0] != instruction_after(position)))
        decisions.emplace_back(position, state);
    }
    if (path_.instructions.back() == none) return {};
    if (graph_.instructions[path_.instructions.back()].is_tail_call)
      return {Origin::Kind::call, {path_.instructions.size() - 1}};

    const Known value = state.result();
    // A callee has changed it through a pointer.
    if (is_constant(value) && !can_be_it(value) && value->loaded_at != never)
      return {Origin::Kind::computed, {value->loaded_at}};
    if (!value || !can_be_it(value)) return {};
    if (value->kind == Origin::Kind::selection) return of_selection(value);
    if (!is_constant(value)) return {value->kind, {value->position}};
    for (auto decision = decisions.rbegin(); decision != decisions.rend(); ++decision) {
      const auto& [position, after] = *decision;
      if (!could_differ(position, after)) continue;
      if (!is_shared_exit(position, after.holders_of(value->position)))
        return {Origin::Kind::branch,
                {position},
                value->position,
                call_behind(after.tested_by(graph_.instructions[path_.instructions[position]]))};
      settled_[path_.instructions[position]] = instruction_after(position);
    }
    return path_.has_gaps() ? Origin() : Origin{Origin::Kind::constant, {value->position}};
  }

 private:
  bool is_returned(std::uint64_t number) const { return ((number ^ returned_) & low_mask(bits_)) == 0; }

  bool can_be_it(const Known& value, int depth = 0) const {
    if (is_constant(value)) return is_returned(value->number);
    return !value->first || depth > 16 || can_be_it(value->first, depth + 1) || can_be_it(value->second, depth + 1);
  }

  /// A constant was picked by the comparison just above it; anything else is a candidate itself.
  void collect(const Known& selection, std::vector<Known>& candidates, int depth = 0) const {
    if (!selection->first || depth > 16) return candidates.push_back(selection);
    if (selection->is_by_stored_truth) candidates.push_back(selection);
    for (const Known& input : {selection->first, selection->second}) {
      if (!can_be_it(input)) continue;
      if (input->kind == Origin::Kind::selection) {
        collect(input, candidates, depth + 1);
      } else {
        candidates.push_back(is_constant(input) ? selection : input);
      }
    }
  }

  Origin of_selection(const Known& selection) const {
    std::vector<Known> candidates;
    collect(selection, candidates);
    Origin origin{candidates.size() == 1 ? candidates.front()->kind : Origin::Kind::selection};
    for (const Known& candidate : candidates) origin.positions.push_back(candidate->position);
    sort_unique(origin.positions);
    return origin;
  }

  std::uint32_t instruction_after(std::size_t position) const {
    return position + 1 < path_.instructions.size() ? path_.instructions[position + 1] : function_exit;
  }

  /// Whether a decision lies in code that several errors share, such as `if (retry) goto again;` behind `out:`. It does
  /// if some other path reaches it with another value in a place that holds ours. Ours was then chosen further up.
  bool is_shared_exit(std::size_t position, const std::vector<Operand>& holders) const {
    return std::ranges::any_of(holders, [&](const Operand& holder) {
      std::set<std::uint32_t> seen;
      for (std::vector<std::uint32_t> open = graph_.instructions[path_.instructions[position]].previous;
           !open.empty();) {
        const std::uint32_t index = open.back();
        open.pop_back();
        if (!seen.insert(index).second) continue;
        const Instruction& instruction = graph_.instructions[index];
        const Effect& effect = instruction.effect;
        const bool is_set =
            holder.kind == Operand::Kind::memory
                ? effect.to == holder
                : (effect.writes >> holder.base & 1) != 0 || (instruction.is_call() && holder.base == return_register_);
        const bool is_ours = effect.kind == Effect::Kind::move && effect.a.kind == Operand::Kind::constant &&
                             is_returned(static_cast<std::uint64_t>(effect.a.number));
        if (is_set && !is_ours && std::ranges::count(path_.instructions, index) == 0) return true;
        if (!is_set) open.insert(open.end(), instruction.previous.begin(), instruction.previous.end());
      }
      return false;
    });
  }

  /// Whether an edge that was not taken can return anything else. One that cannot, as in the code that unlocks and
  /// frees, decided nothing.
  bool could_differ(std::size_t position, const RegisterState& after) const {
    constexpr std::size_t most_states = 20000;
    std::set<std::pair<std::uint32_t, std::vector<std::int64_t>>> seen;
    std::vector<std::tuple<const Instruction*, std::uint32_t, RegisterState>> open;
    const Instruction& decision = graph_.instructions[path_.instructions[position]];
    for (const std::uint32_t next : decision.next) {
      if (next != instruction_after(position)) open.emplace_back(&decision, next, after);
    }
    while (!open.empty() && seen.size() < most_states) {
      auto [from, index, state] = std::move(open.back());
      open.pop_back();
      if (index == function_exit) {
        if (from->is_tail_call || !is_constant(state.result()) || !can_be_it(state.result())) return true;
        continue;
      }
      const Instruction& instruction = graph_.instructions[index];
      if (instruction.decoded.flow == DecodedInstruction::Flow::trap ||
          (instruction.previous.size() > 1 && !seen.emplace(index, state.constants()).second))
        continue;
      state.run(instruction, never);
      const auto is_taken = instruction.next.size() == 2 ? state.is_taken(instruction) : std::nullopt;
      for (const std::uint32_t next : instruction.next) {
        if (settled_.contains(index) && settled_.at(index) != next) continue;
        if (!is_taken || next == instruction.next[*is_taken ? 1 : 0]) open.emplace_back(&instruction, next, state);
      }
    }
    return !open.empty();
  }

  const FlowGraph& graph_;
  unsigned return_register_;
  const Path& path_;
  std::uint64_t returned_;
  unsigned bits_;
  std::map<std::uint32_t, std::uint32_t> settled_;  ///< Decisions of a shared exit, and the edge that they took.
};

}  // namespace

Origin find_origin(const FlowGraph& graph, const Arch& arch, const Path& path, std::uint64_t returned, unsigned bits,
                   const KeepsResult& keeps_result) {
  // Code for an `int` leaves the upper half to chance, and codes fit the lower one.
  return OriginFinder(graph, arch, path, returned, std::min(bits, 32U)).find(RegisterState(arch, keeps_result));
}

Origin find_argument_origin(const FlowGraph& graph, const Arch& arch, const Path& path, std::size_t position,
                            unsigned in_register, const KeepsResult& keeps_result) {
  const Known value = replay(graph, path, position, RegisterState(arch, keeps_result)).in(in_register);
  return value && value->kind != Origin::Kind::selection ? Origin{value->kind, {value->position}} : Origin();
}

bool is_local(const FlowGraph& graph, const Arch& arch, const Operand& memory) {
  const auto sets_frame_pointer = [&](const Instruction& instruction) {
    return instruction.effect.to == Operand{Operand::Kind::in_register, arch.frame_pointer} &&
           instruction.effect.a == Operand{Operand::Kind::in_register, arch.stack_pointer};
  };
  return memory.base == arch.stack_pointer ||
         (memory.base == arch.frame_pointer &&
          (arch.link_register || std::ranges::any_of(graph.instructions, sets_frame_pointer)));
}

Origin find_store_origin(const FlowGraph& graph, const Arch& arch, const Path& path, std::size_t end,
                         std::uint64_t stored, std::optional<std::int64_t> displacement,
                         const KeepsResult& keeps_result) {
  RegisterState state(arch, keeps_result);
  Origin origin;
  std::optional<Origin> last_branch;
  for (std::size_t position = 0; position < end; ++position) {
    if (path.instructions[position] == none) {
      std::tie(state, origin, last_branch) = std::tuple(RegisterState(arch, keeps_result), Origin(), std::nullopt);
      continue;
    }
    const Instruction& instruction = graph.instructions[path.instructions[position]];
    const bool is_store =
        instruction.effect.to.kind == Operand::Kind::memory && !is_local(graph, arch, instruction.effect.to);
    const Known value = is_store ? state.stored_by(instruction, position) : nullptr;
    if (is_constant(value) && static_cast<std::uint32_t>(value->number ^ stored) == 0) {
      origin = last_branch.value_or(Origin{Origin::Kind::constant, {position}});
      origin.set_at = position;
    } else if (value && instruction.effect.to.number == displacement.value_or(0)) {
      origin = call_behind(value) ? Origin{Origin::Kind::call, {value->position}, position}
               : displacement     ? Origin()
                                  : origin;
    }
    state.run(instruction, position);
    if (instruction.is_decision() && !instruction.is_patched_edge)
      last_branch = {Origin::Kind::branch, {position}, 0, call_behind(state.tested_by(instruction))};
  }
  return origin;
}

std::optional<std::size_t> find_tested_call(const FlowGraph& graph, const Arch& arch, const Path& path,
                                            std::size_t position, const KeepsResult& keeps_result) {
  return call_behind(replay(graph, path, position, RegisterState(arch, keeps_result))
                         .tested_by(graph.instructions[path.instructions[position]]));
}

}  // namespace probeline
