#include "code/sure_results.h"

#include "base/errno_names.h"
#include "code/ssa_form.h"

namespace probeline {
namespace {

using OpenPaths = std::vector<std::pair<std::uint32_t, MachineState>>;

void run_and_go_on(const CodeContext& code, std::uint32_t index, MachineState state, OpenPaths& open) {
  const std::vector<Instruction>& instructions = code.flow.instructions;
  state.run(index);
  if (instructions[index].next.size() == 1 && state.take_edge(index, instructions[index].next.front()))
    return void(open.emplace_back(instructions[index].next.front(), std::move(state)));
  for (const std::uint32_t next : instructions[index].next) {
    if (MachineState taken = state; taken.take_edge(index, next)) open.emplace_back(next, std::move(taken));
  }
}

/// Paths that have errors in the same places go on as one. With `must_keep_error`, it gives up once a path has none.
KnownBits shared_result(const CodeContext& code, const std::vector<std::uint64_t>& live, OpenPaths open,
                        const std::set<std::uint32_t>& avoided, bool must_keep_error = false) {
  std::optional<KnownBits> shared;
  std::map<std::pair<std::uint32_t, std::uint64_t>, MachineState> merged;
  while (!open.empty()) {
    auto [index, state] = std::move(open.back());
    open.pop_back();
    if (index == function_exit) {
      shared = shared.value_or(state.result().known).shared_with(state.result().known);
      if (!shared->number(8)) return {};
      continue;
    }
    if (avoided.contains(index)) continue;
    if (code.flow.instructions[index].previous.size() > 1) {
      state.forget_all_but(live[index]);
      if (must_keep_error && state.holders_of_errors() == 0) return {};
      const auto [known, is_new] = merged.try_emplace({index, state.holders_of_errors()}, state);
      if (!is_new && !known->second.keep_shared_bits(state)) continue;
      state = known->second;
    }
    run_and_go_on(code, index, std::move(state), open);
  }
  return shared.value_or(KnownBits());
}

class ErrorSiteFinder {
 public:
  explicit ErrorSiteFinder(const CodeContext& code)
      : code_(code), instructions_(code.flow.instructions), live_(live_locations(code)) {}

  void add_sites_of(std::uint32_t setter, std::int64_t error) {
    constexpr std::size_t most_instructions = 96;
    const MachineState start = state_with(code_, {}, static_cast<std::uint64_t>(error));
    if (is_sure(setter, start, error)) return void(sites.insert(start_of_straight_code(setter)));
    // The error is set ahead, so its site is past a branch.
    OpenPaths open;
    run_and_go_on(code_, setter, start, open);
    for (std::set<std::uint32_t> seen; !open.empty() && seen.size() < most_instructions;) {
      auto [index, state] = std::move(open.back());
      open.pop_back();
      const Location holder = index == function_exit ? no_location : holder_of(state, setter, error);
      if (holder == no_location || !seen.insert(index).second) continue;
      if (!follows_decision(index) || !is_sure(index, state, error)) {
        run_and_go_on(code_, index, std::move(state), open);
      } else if (holds_only_errors(index, holder)) {
        sites.insert(index);
      }
    }
  }

  std::set<std::uint32_t> sites;

 private:
  bool is_sure(std::uint32_t instruction, const MachineState& state, std::int64_t error) const {
    OpenPaths open;
    run_and_go_on(code_, instruction, state, open);
    return shared_result(code_, live_, std::move(open), {}, true).number(32) == static_cast<std::uint32_t>(error);
  }

  bool follows_decision(std::uint32_t instruction) const {
    return std::ranges::any_of(instructions_[instruction].previous,
                               [&](std::uint32_t from) { return instructions_[from].is_decision(); });
  }

  /// Right after the branch, the flags and the registers still show which one it was.
  std::uint32_t start_of_straight_code(std::uint32_t instruction) const {
    while (instructions_[instruction].previous.size() == 1 && !follows_decision(instruction) && instruction != 0)
      instruction = instructions_[instruction].previous.front();
    return instruction;
  }

  static Location holder_of(const MachineState& state, std::uint32_t setter, std::int64_t error) {
    for (Location location = 0; location < flags_location; ++location) {
      if (state[location].made_by == setter && state[location].known.number(32) == static_cast<std::uint32_t>(error))
        return location;
    }
    return no_location;
  }

  bool holds_only_errors(std::uint32_t instruction, Location holder) {
    if (!ssa_) ssa_.emplace(*code_.image.arch, code_.flow);
    if (!ssa_->reaches(instruction)) return false;
    std::set<Definition> seen;
    for (std::vector open{ssa_->in(instruction, holder)}; !open.empty();) {
      const SsaForm::Use use = open.back();
      open.pop_back();
      if (use.value.is_constant() && is_error_number(static_cast<std::int32_t>(use.value.offset))) continue;
      if (use.definition.kind != Definition::Kind::merged) return false;
      if (!seen.insert(use.definition).second) continue;
      for (const auto& [previous, source] : ssa_->sources_of(use.definition)) open.push_back(source);
    }
    return true;
  }

  const CodeContext& code_;
  const std::vector<Instruction>& instructions_;
  std::vector<std::uint64_t> live_;
  std::optional<SsaForm> ssa_;
};

bool only_compares(const Instruction& instruction) {
  return !instruction.is_call() && std::ranges::all_of(instruction.operations, [](const MicroOperation& operation) {
    return operation.opcode != Opcode::store && operation.to >= flags_location;
  });
}

}  // namespace

MachineState state_with(const CodeContext& code, const Observation& seen, std::uint64_t wanted) {
  MachineState state(code, wanted);
  state.open_frame();
  for (Location location = 0; location < flags_location; ++location) state.learn(location, seen.registers.at(location));
  return state;
}

KnownBits sure_result(const CodeContext& code, std::uint32_t instruction, MachineState state,
                      const std::set<std::uint32_t>& avoided) {
  return shared_result(code, live_locations(code), {{instruction, std::move(state)}}, avoided);
}

KnownBits sure_result_after(const CodeContext& code, std::uint32_t call, KnownBits callees_result,
                            const std::set<std::uint32_t>& avoided) {
  const Instruction& instruction = code.flow.instructions[call];
  if (instruction.is_tail_call) return callees_result;
  Observation returned;
  returned.registers.at(code.image.arch->return_register) = callees_result;
  OpenPaths open;
  for (const std::uint32_t next : instruction.next)
    open.emplace_back(next, state_with(code, returned, callees_result.value));
  return shared_result(code, live_locations(code), std::move(open), avoided);
}

std::set<std::uint32_t> find_error_sites(const CodeContext& code, const ResultSources& sources,
                                         const std::function<bool(std::int64_t)>& is_wanted) {
  std::optional<ErrorSiteFinder> finder;
  for (const auto& [setter, value] : sources.constants) {
    if (!is_error_number(value) || !is_wanted(value)) continue;
    if (!finder) finder.emplace(code);
    finder->add_sites_of(setter, value);
  }
  return finder ? std::move(finder->sites) : std::set<std::uint32_t>();
}

std::set<std::uint32_t> branches_ruled_out(const CodeContext& code, std::uint32_t instruction,
                                           const Observation& before, std::uint64_t flags) {
  const FlagBits& bits = code.image.arch->flags;
  const auto flag = [&](unsigned bit) { return flags >> bit & 1; };
  const std::uint64_t lifted_flags = flag(bits.zero) * zero_flag | flag(bits.negative) * negative_flag |
                                     flag(bits.overflow) * overflow_flag |
                                     (bits.carries_if_below ? flag(bits.carry) : 1 - flag(bits.carry)) * below_flag;
  std::set<std::uint32_t> ruled_out;
  for (const std::uint32_t index : code.flow.instructions[instruction].previous) {
    const Instruction& branch = code.flow.instructions[index];
    if (!branch.is_decision() || !only_compares(branch)) continue;
    MachineState by_flags = state_with(code, before), by_registers = by_flags;
    by_flags.learn(flags_location, KnownBits::of(lifted_flags));
    if (branch.previous.size() == 1 && only_compares(code.flow.instructions[branch.previous.front()]))
      by_registers.run(branch.previous.front());
    for (MachineState* state : {&by_flags, &by_registers}) {
      state->run(index);
      if (!state->take_edge(index, instruction)) ruled_out.insert(index);
    }
  }
  return ruled_out;
}

}  // namespace probeline
