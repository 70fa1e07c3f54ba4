#include "follow/look_ahead.h"

#include <algorithm>
#include <queue>

#include "code/result_sources.h"
#include "follow/call_targets.h"
#include "statements/decision_lines.h"

namespace probeline {
namespace {

constexpr std::size_t most_guesses = 24;
constexpr unsigned most_levels = 3;  ///< The search for a callee that makes a value goes this deep.

class LookAhead {
 public:
  LookAhead(Follower& follower, const std::optional<WantedReturn>& value, unsigned depth)
      : follower_(follower), value_(value), depth_(depth) {}

  /// Each source of a function's result gets an equal share of its chance.
  void offer_callees(FollowedFunction& function, double chance, unsigned level) {
    if (level == depth_ || !expanded_.insert(&function).second) return;
    std::vector<std::vector<Candidate>> sources;
    for (const std::uint32_t instruction : calls_of(function.flow(), function.image())) {
      if (follower_.must_stop()) return;
      std::vector<Candidate> targets;
      for (Candidate target : targets_of(function, instruction)) {
        target.cost = cost_if_promising(*target.image, *target.symbol);
        target.level = level + 1;
        if (target.cost != 0) targets.push_back(target);
      }
      if (!targets.empty()) sources.push_back(std::move(targets));
    }
    for (const std::vector<Candidate>& targets : sources) {
      for (Candidate candidate : targets) {
        candidate.chance *= chance / static_cast<double>(sources.size());
        candidates_.push(candidate);
      }
    }
  }

  std::vector<FollowedFunction*> choose(std::size_t probes) {
    std::vector<FollowedFunction*> chosen;
    while (!candidates_.empty() && !follower_.must_stop()) {
      const Candidate best = candidates_.top();
      candidates_.pop();
      FollowedFunction* function =
          best.cost <= probes ? follower_.function_at(*best.image, best.symbol->address) : nullptr;
      if (function == nullptr || expanded_.contains(function) || std::ranges::count(chosen, function) != 0) continue;
      if (!function->has_probes() && function->can_be_callee()) {
        probes -= std::min(probes, follower_.cost_of(*function));
        chosen.push_back(function);
      }
      offer_callees(*function, best.chance, best.level);
    }
    return chosen;
  }

 private:
  struct Candidate {
    OpenImage* image;
    const Symbol* symbol;
    double chance = 1;
    std::size_t cost = 0;
    unsigned level = 0;

    bool operator<(const Candidate& other) const {
      return chance / static_cast<double>(cost) < other.chance / static_cast<double>(other.cost);
    }
  };

  std::vector<std::uint32_t> calls_of(const FlowGraph& flow, const OpenImage& image) const {
    if (value_) return find_result_sources(flow, *image.arch).calls;
    std::vector<std::uint32_t> calls;
    for (std::uint32_t instruction = 0; instruction < flow.instructions.size(); ++instruction) {
      if (flow.instructions[instruction].is_call() || flow.instructions[instruction].is_tail_call)
        calls.push_back(instruction);
    }
    return calls;
  }

  std::vector<Candidate> targets_of(FollowedFunction& caller, std::uint32_t instruction) {
    const Instruction& call = caller.flow().instructions[instruction];
    OpenImage& image = caller.image();
    std::vector<Candidate> targets;
    if (hidden_target(caller.code, instruction)) {
      for (const auto& [symbol, share] : possible_targets(caller.code, instruction)) {
        if (targets.size() < most_guesses) targets.push_back({&image, symbol, share});
      }
    } else if (!call.import.empty()) {
      if (const FollowedFunction* callee = follower_.direct_callee(caller, instruction))
        targets.push_back({&callee->image(), callee->entry.position.symbol});
    } else if (const Symbol* symbol =
                   call.decoded.target ? image.symbols().function_at(*call.decoded.target) : nullptr) {
      targets.push_back({&image, symbol});
    }
    return targets;
  }

  /// 0 if the function cannot give the value. That keeps probes out of the allocator and the locks, which every task
  /// would pay for. This reads no debug information, which would take far longer.
  std::size_t cost_if_promising(OpenImage& image, const Symbol& symbol, unsigned levels = most_levels) {
    const auto [known, is_new] = costs_.try_emplace(&symbol);
    if (!is_new) return known->second;
    const FlowGraph flow = FlowGraph::build(image, image.refusals().tables(), symbol, {});
    const ResultSources sources = find_result_sources(flow, *image.arch);
    const auto is_wanted = [&](const auto& constant) { return value_->holds_for(constant.second); };
    const auto may_give_it = [&](std::uint32_t instruction) {
      const Instruction& call = flow.instructions[instruction];
      const Symbol* callee =
          call.decoded.target && call.import.empty() ? image.symbols().function_at(*call.decoded.target) : nullptr;
      if (call.target_register() || !call.import.empty()) return levels == most_levels;
      return callee != nullptr && levels != 0 && cost_if_promising(image, *callee, levels - 1) != 0;
    };
    if (value_ && std::ranges::none_of(sources.constants, is_wanted) &&
        std::ranges::none_of(sources.calls, may_give_it)) {
      if (levels != most_levels) costs_.erase(known);  // A look from higher up goes further.
      return 0;
    }
    return known->second =
               1 + static_cast<std::size_t>(std::ranges::count_if(flow.instructions, &Instruction::is_decision));
  }

  Follower& follower_;
  const std::optional<WantedReturn>& value_;
  unsigned depth_;
  std::priority_queue<Candidate> candidates_;
  std::set<const FollowedFunction*> expanded_;
  std::map<const Symbol*, std::size_t> costs_;
};

}  // namespace

std::vector<FollowedFunction*> look_ahead(Follower& follower, const std::vector<FollowedFunction*>& from,
                                          const std::optional<WantedReturn>& value, unsigned depth,
                                          std::size_t probes) {
  LookAhead search(follower, value, depth);
  for (FollowedFunction* function : from) search.offer_callees(*function, 1, 0);
  return search.choose(probes);
}

bool may_make_error(OpenImage& image, const Symbol& function, std::int64_t error, unsigned levels) {
  return std::ranges::any_of(
      FlowGraph::build(image, image.refusals().tables(), function, {}).instructions,
      [&](const Instruction& instruction) {
        for (const MicroOperation& operation : instruction.operations) {
          const auto is_error = [&](Input input) {
            return input.is_constant() && static_cast<std::int32_t>(input.number) == error;
          };
          if ((operation.passes_on_a() && is_error(operation.a)) || (operation.passes_on_b() && is_error(operation.b)))
            return true;
        }
        if (levels == 0 || (!instruction.is_call() && !instruction.is_tail_call)) return false;
        if (instruction.target_register() || !instruction.import.empty()) return levels > 1;
        const Symbol* callee =
            instruction.decoded.target ? image.symbols().function_at(*instruction.decoded.target) : nullptr;
        return callee != nullptr && may_make_error(image, *callee, error, levels - 1);
      });
}

}  // namespace probeline
