#include "why/value_chain.h"

#include <algorithm>

#include "base/bits.h"
#include "code/result_sources.h"
#include "follow/look_ahead.h"
#include "why/explainer.h"

namespace probeline {
namespace {

/// Whether some path from an instruction leaves the function without passing another.
bool can_avoid(const FlowGraph& flow, std::uint32_t from, std::uint32_t avoided) {
  std::set<std::uint32_t> seen{avoided};
  for (std::vector<std::uint32_t> open{from}; !open.empty();) {
    const std::uint32_t instruction = open.back();
    open.pop_back();
    if (instruction == function_exit) return true;
    if (seen.insert(instruction).second)
      std::ranges::copy(flow.instructions[instruction].next, std::back_inserter(open));
  }
  return false;
}

/// Errors are the same in an `int` and in a `long`.
std::uint64_t widened(std::uint64_t value) {
  return is_error_number(sign_extend(value, 32)) ? static_cast<std::uint64_t>(sign_extend(value, 32)) : value;
}

/// A value in a run, and what is done with it.
struct ValueUse {
  ValueId id;
  std::uint64_t value;
  std::optional<Goal> goal = Goal();   ///< Nothing if the source cannot be asked.
  std::optional<std::size_t> used_at;  ///< Unless it is the result.
  bool is_passed_through = false;      ///< The call there gave it back.
};

Proof prove_in(const FunctionRun& run, const Origin& origin, const ValueUse& use) {
  if (!use.goal) return {.obstacle = "It is the line table's word, and not proved."};
  CallEvidence evidence{run.function().code,
                        run.path(),
                        run.values(),
                        widened(use.value),
                        !origin.is_own_constant() && origin.kind != Origin::Kind::selection,
                        use.is_passed_through ? use.used_at : std::nullopt};
  return prove(evidence, *use.goal, run.arguments());
}

/// The register in which a function was given the value that it gave back.
using PassedIn = std::optional<Location>;

class ChainFinder {
 public:
  ChainFinder(Follower& follower, const CallLog& log, unsigned depth) : follower_(follower), log_(log), depth_(depth) {}

  /// Each of these adds a function to the chain, and then what lies below it.
  PassedIn add_result(const FunctionRun& run, std::uint64_t value) { return add(run, {run.result(), value}); }

  PassedIn add(const FunctionRun& run, const ValueUse& use) {
    Origin origin = find_origin(run.code(), run.path(), run.values(), use.id, use.used_at);
    const bool is_from_outside = origin.kind == Origin::Kind::call || origin.kind == Origin::Kind::argument ||
                                 run.values()[origin.source].operation.opcode == Opcode::load;
    Proof proof;
    if (!is_from_outside || was_found_equal(run.path(), run.values(), origin.source))
      proof = prove_in(run, origin, use);
    const Provenance only = proof.answers.size() == 1 ? proof.answers.front().provenance : Provenance();
    if (only.kind == Provenance::Kind::call) origin = {Origin::Kind::call, {only.number}};
    const std::size_t own = calls_.size();
    add_link(run, explain_proof(log_, run, origin, proof), use.value);
    if (proof.is_certain() || origin.is_own_constant()) {
      if (proof.is_certain() ? proof.answers.front().has_deciding_test : proof.answers.size() < 2)
        add_tested_call(run, proof.is_certain() ? proof.answers.front().path.back().branch : origin.positions.back(),
                        use.value);
      return std::nullopt;
    }
    if (origin.kind == Origin::Kind::argument) return run.values()[origin.source].operation.to;
    if (origin.kind == Origin::Kind::computed && own != depth_) add_stored(run, origin, use.value);
    if (origin.kind != Origin::Kind::call || proof.answers.size() > 1) return std::nullopt;

    const std::size_t position = origin.positions.back();
    const PassedIn passed_in = add_callee(run, position, use.value);
    if (!passed_in) return std::nullopt;
    // The callee only gave back what it was passed, so the chain goes sideways.
    calls_.resize(own);
    return add(run, {run.values().in(position, *passed_in), use.value, use.goal, position, true});
  }

  /// For a function without probes.
  PassedIn add_inferred(FollowedFunction& function, std::uint64_t value, const FunctionRun* caller,
                        std::size_t position) {
    const auto runs = FunctionRun::infer(follower_, log_, function, widened(value), caller, position);
    std::vector<Possibility> possibilities = runs ? possibilities_in(*runs, value) : std::vector<Possibility>();
    if (possibilities.size() == 1 && !possibilities.front().is_own())
      return add_result(*possibilities.front().runs.front(), value);
    if (possibilities.empty()) {
      add_unknown(function, value,
                  caller != nullptr ? caller->arguments_passed_at(position, function) : log_.arguments_of(log_.root()));
      return std::nullopt;
    }
    const Possibility& first = possibilities.front();
    const FunctionRun& run = *first.runs.front();
    const Proof proof = prove_all(possibilities, value);
    const bool is_settled =
        std::ranges::all_of(possibilities, &Possibility::is_own) && (proof.is_certain() || possibilities.size() == 1);
    Call call = is_settled ? explain_proof(log_, run, first.origin, proof) : list_candidates(possibilities, proof);
    if (!call.certain && (!is_settled || !proof.answers.empty())) want_breakpoints(function, possibilities);
    add_link(run, std::move(call), value);
    return std::nullopt;
  }

  void add_link(const FunctionRun& run, Call call, std::uint64_t value) {
    const auto returned = run.function().show_result(value);
    const bool is_result = !run.values()[run.result()].known.contradicts(KnownBits::of(value, low_mask(32)));
    call.returned = returned && is_result ? *returned : show_error(value);
    calls_.push_back(std::move(call));
  }

  Finding finish() {
    Finding finding{std::move(calls_.front()), std::move(wanted_), std::move(wanted_breakpoints_)};
    std::string unfollowed = finding.wanted.empty() ? calls_.back().unfollowed : finding.wanted.front()->name();
    if (calls_.size() > 1) calls_.back().unfollowed.clear();
    if (calls_.size() > 1 || !finding.wanted.empty()) finding.call.unfollowed = std::move(unfollowed);
    finding.call.chain.assign(std::move_iterator(calls_.begin() + 1), std::move_iterator(calls_.end()));
    return finding;
  }

 private:
  /// One way in which a function without probes can have come by its result, with the paths that have it.
  struct Possibility {
    Origin origin;  ///< On the first of them.
    std::vector<const FunctionRun*> runs;

    bool is_own() const { return origin.is_own_constant() || origin.kind == Origin::Kind::selection; }
    Edge edge() const {
      const Path& path = runs.front()->path();
      return origin.positions.empty()
                 ? Edge()
                 : Edge{path.instructions[origin.positions.back()], path.after(origin.positions.back())};
    }
  };

  /// A guess must not put probes into the allocator, say, which every task would pay for.
  static bool is_worth_a_guess(FollowedFunction& function, std::uint64_t value) {
    return function.can_be_callee() &&
           may_make_error(function.image(), *function.entry.position.symbol, sign_extend(value, 32));
  }

  bool had_probes(const FollowedFunction& function) const {
    return function.has_probes() && function.attached_ns <= log_.task.time_ns;
  }

  /// One that got its probes during this call is wanted too: the next call will show it.
  void want(FollowedFunction* function) {
    if (!function->is_root && !had_probes(*function)) wanted_.push_back(function);
  }

  PassedIn add_callee(const FunctionRun& caller, std::size_t position, std::uint64_t value) {
    FollowedFunction* callee = caller.callee_at(position);
    if (callee == nullptr && caller.invocation() == nullptr && !caller.function().is_unprobed) {
      // The second shows that call's result, which keeps the other possibilities ruled out.
      wanted_breakpoints_ = {&caller.function(), {caller.path().instructions[position], caller.path().after(position)}};
      std::erase(wanted_breakpoints_->second, function_exit);
    }
    if (callee == nullptr) return std::nullopt;
    calls_.back().callee_refuses_probes = !callee->check();
    if (calls_.size() > depth_) {
      if (calls_.back().cause == Call::Cause::callee && calls_.back().callee.empty())
        calls_.back().unfollowed = callee->name();
      return std::nullopt;
    }
    if (const Invocation* inner = caller.started_at(position))
      return add_result(FunctionRun(follower_, log_, *inner, value, &caller, position), value);
    if (!callee->check()) return add_inferred(*callee, value, &caller, position);
    want(callee);
    if (wanted_.empty()) calls_.back().unfollowed = callee->name();
    return std::nullopt;
  }

  /// One error is turned into another. A test of any other result, as of `capable()`, is an answer as it is, and -1 is
  /// as often that of `strcmp()`.
  void add_tested_call(const FunctionRun& run, std::optional<std::size_t> branch, std::uint64_t value) {
    const PathValue* tested = branch ? tested_result(run.values(), *branch) : nullptr;
    const std::int64_t error =
        tested != nullptr && tested->used_bits >= 32 ? sign_extend(tested->known.number(32).value_or(0), 32) : 0;
    const FollowedFunction* callee = is_error_number(error) ? run.callee_at(tested->position) : nullptr;
    if (callee == nullptr || callee->entry.scope == none || error == -1 || error == sign_extend(value, 32)) return;
    const std::size_t own = calls_.size();
    if (add_callee(run, tested->position, static_cast<std::uint64_t>(error))) calls_.resize(own);
  }

  /// The value was loaded. Whoever stored it last, the function or a callee, made it.
  void add_stored(const FunctionRun& run, const Origin& origin, std::uint64_t value) {
    const auto load = std::ranges::find(run.values().accesses(), origin.source, &PathValues::Access::value);
    const auto address = load != run.values().accesses().end() ? run.values().address_of(*load) : std::nullopt;
    if (address && is_error_number(sign_extend(value, 32))) add_store(run, load->position, *address, value, true);
  }

  /// `is_in_chain` says whether the run is its last link already.
  bool add_store(const FunctionRun& run, std::size_t end, std::uint64_t address, std::uint64_t value,
                 bool is_in_chain) {
    constexpr std::size_t most_suspects = 3;
    const PathValues& values = run.values();
    const auto own =
        std::find_if(values.accesses().rbegin(), values.accesses().rend(), [&](const PathValues::Access& access) {
          return access.operation.opcode == Opcode::store && access.position < end &&
                 values.address_of(access) == address;
        });
    const bool has_own = own != values.accesses().rend();
    std::size_t suspects = 0;
    for (std::size_t position = end; position-- > (has_own ? own->position : 0) && calls_.size() + 1 < depth_;) {
      if (run.path().instructions[position] == none) return false;
      const Instruction& instruction = run.instruction_at(position);
      if (!instruction.is_call() && !instruction.is_tail_call) continue;
      if (const Invocation* inner = run.started_at(position)) {
        if (!is_in_chain) add_link(run, explain_origin(log_, run, {Origin::Kind::call, {position}}), value);
        const FunctionRun callee(follower_, log_, *inner, std::nullopt, &run, position);
        if (add_store(callee, callee.path().instructions.size(), address, value, false)) return true;
        if (!is_in_chain) calls_.pop_back();
        continue;
      }
      const auto is_the_address = [&](unsigned number) {
        return values[values.in(position, static_cast<Location>(number))].known.number() == address;
      };
      FollowedFunction* callee = run.callee_at(position);
      const bool is_given_address = std::ranges::any_of(run.code().image.arch->argument_registers, is_the_address);
      const bool is_suspect = callee != nullptr ? (is_given_address && callee->can_be_callee()) ||
                                                      (is_in_chain && is_worth_a_guess(*callee, value))
                                                : is_in_chain && instruction.callee.empty();
      if (is_suspect && ++suspects <= most_suspects && callee != nullptr) want(callee);
    }
    if (!has_own || suspects != 0 || values[own->value].known.contradicts(KnownBits::of(value, low_mask(32))))
      return false;
    wanted_.clear();
    if (is_in_chain) calls_.pop_back();
    const std::size_t index = calls_.size();
    add(run, {own->value, value, Goal{Goal::Kind::store}, own->position});
    calls_[index].caveats.emplace_back("The value is stored in memory there, not returned.");
    return true;
  }

  /// False if the callee is known not to have given the value.
  bool may_have_given(const FunctionRun& run, std::size_t position, std::uint64_t value, int level = 0) {
    FollowedFunction* callee = run.callee_at(position);
    if (callee == nullptr || run.started_at(position) != nullptr) return true;
    if (callee->check()) return !had_probes(*callee);
    // Assembly may leave its result in another register.
    if (callee->entry.scope == none)
      return may_make_error(callee->image(), *callee->entry.position.symbol, sign_extend(value, 32));
    const auto runs =
        level < 2 ? FunctionRun::infer(follower_, log_, *callee, widened(value), &run, position) : std::nullopt;
    return !runs || !possibilities_in(*runs, value, level + 1).empty();
  }

  std::vector<Possibility> possibilities_in(const std::vector<FunctionRun>& runs, std::uint64_t value, int level = 0) {
    std::map<Edge, Possibility> by_edge;
    for (const FunctionRun& run : runs) {
      const Possibility own{find_origin(run.code(), run.path(), run.values(), run.result()), {&run}};
      const auto [known, is_new] = by_edge.try_emplace(own.edge(), own);
      if (!is_new) known->second.runs.push_back(&run);
    }
    std::vector<Possibility> possibilities;
    for (auto& [edge, one] : by_edge) {
      if (one.origin.kind != Origin::Kind::call ||
          may_have_given(*one.runs.front(), one.origin.positions.back(), value, level))
        possibilities.push_back(std::move(one));
    }
    const auto distance = [](const Possibility& one) {
      return one.origin.positions.empty() ? 0 : one.origin.positions.back();
    };
    std::ranges::stable_sort(possibilities, {}, distance);
    return possibilities;
  }

  static Proof prove_all(const std::vector<Possibility>& possibilities, std::uint64_t value) {
    constexpr std::size_t most_proofs = 24;
    Proof proof;
    bool has_left_out_paths = false;
    const std::size_t each = std::max<std::size_t>(most_proofs / possibilities.size(), 1);
    for (const Possibility& one : possibilities) {
      has_left_out_paths |= one.runs.size() > each;
      for (std::size_t index = 0; one.is_own() && index < std::min(each, one.runs.size()); ++index)
        proof.add(prove_in(*one.runs[index], one.origin, {one.runs[index]->result(), value}));
    }
    for (SourceAnswer& answer : proof.answers) {
      if (has_left_out_paths && answer.has_deciding_test) answer.path.erase(answer.path.begin(), answer.path.end() - 1);
    }
    return proof;
  }

  Call list_candidates(const std::vector<Possibility>& possibilities, const Proof& proof) {
    const FunctionRun& first = *possibilities.front().runs.front();
    Call call{first.function().name(), log_.task, first.arguments()};
    const auto add_lines_of = [&](const Call& one) {
      for (const Decision& candidate :
           one.candidates.empty() ? std::span(one.path).last(std::min(one.path.size(), 1UL)) : one.candidates)
        add_candidate(call, {candidate.point, candidate.frames, candidate.source});
    };
    if (!proof.answers.empty()) add_lines_of(explain_proof(log_, first, possibilities.front().origin, proof));
    for (const Possibility& one : possibilities) {
      const FunctionRun& run = *one.runs.front();
      if (!one.is_own() || proof.answers.empty()) add_lines_of(explain_origin(log_, run, one.origin));
      FollowedFunction* callee =
          one.origin.kind == Origin::Kind::call ? run.callee_at(one.origin.positions.back()) : nullptr;
      if (callee != nullptr && is_worth_a_guess(*callee, run.values()[run.result()].known.value)) want(callee);
    }
    const bool is_complete = std::ranges::all_of(possibilities, &Possibility::is_own);
    call.caveats.push_back(fmt::format("{} {}", obstacle_in(first.function()),
                                       is_complete
                                           ? "Its arguments fit each of these lines:"
                                           : "The value may be its own, or come from below. Which is not known."));
    if (!is_complete) call.candidates.clear();
    return call;
  }

  static std::string obstacle_in(const FollowedFunction& function) {
    return function.check() ? "The compiler has inlined it where no probe can go." : function.check().error().cause;
  }

  /// The first and the last are among them, so that each run narrows it down.
  void want_breakpoints(FollowedFunction& function, const std::vector<Possibility>& possibilities) {
    constexpr std::size_t most_breakpoints = 4;
    std::vector<std::uint32_t> instructions;
    for (std::size_t index = 0; index < most_breakpoints; ++index) {
      const Possibility& one = possibilities[index * (possibilities.size() - 1) / (most_breakpoints - 1)];
      const bool shows_at_once = one.origin.kind == Origin::Kind::branch || one.edge().to == function_exit;
      if (!one.origin.positions.empty()) instructions.push_back(shows_at_once ? one.edge().from : one.edge().to);
    }
    sort_unique(instructions);
    if (!function.is_unprobed && !instructions.empty()) wanted_breakpoints_ = {&function, instructions};
  }

  void add_unknown(FollowedFunction& function, std::uint64_t value, std::vector<Value> arguments) {
    calls_.push_back(
        {function.name(), log_.task, std::move(arguments), function.show_result(value).value_or(show_error(value))});
    calls_.back().caveats.push_back(obstacle_in(function) + " Where it makes this value is not known.");
  }

  Follower& follower_;
  const CallLog& log_;
  unsigned depth_;
  std::vector<Call> calls_;
  std::vector<FollowedFunction*> wanted_;
  std::optional<Breakpoints> wanted_breakpoints_;
};

}  // namespace

Finding follow_result(Follower& follower, const CallLog& log, unsigned depth) {
  const std::uint64_t value = log.events.back().header.value;
  ChainFinder finder(follower, log, depth);
  if (log.root().function->is_unprobed) {
    finder.add_inferred(*log.root().function, value, nullptr, 0);
  } else {
    finder.add_result(FunctionRun(follower, log, log.root(), value), value);
  }
  return finder.finish();
}

Finding follow_argument(Follower& follower, const CallLog& log, std::size_t position, unsigned argument,
                        const Value& error, unsigned depth) {
  const FunctionRun run(follower, log, log.root(), std::nullopt);
  const auto location = static_cast<Location>(run.code().image.arch->argument_registers[argument]);
  ChainFinder finder(follower, log, depth);
  finder.add(run, {run.values().in(position, location), error.number, std::nullopt, position});
  Finding finding = finder.finish();
  finding.call.returned = error;
  return finding;
}

Finding follow_arrival(Follower& follower, const CallLog& log, std::size_t position, const ResolvedSite& line) {
  const std::uint64_t result = log.events.back().header.value;
  const FunctionRun run(follower, log, log.root(), std::nullopt);
  const Path& path = run.path();
  const std::uint32_t goal = path.instructions[position];
  // The last branch whose other edge need not have come here. A line on an edge has its probe on that branch.
  const std::size_t end = position + (constant_in(run.function().marks.at(goal)) ? 0 : 1);
  Origin origin{Origin::Kind::constant, {position}};
  for (std::size_t at = end; at-- > 0 && origin.kind == Origin::Kind::constant;) {
    if (path.instructions[at] == none) origin = {};
    if (path.instructions[at] == none || !run.instruction_at(at).is_decision()) continue;
    const auto leads_elsewhere = [&](std::uint32_t next) {
      return next != path.after(at) && can_avoid(run.code().flow, next, goal);
    };
    if (at == position || std::ranges::any_of(run.instruction_at(at).next, leads_elsewhere))
      origin = {Origin::Kind::branch, {at}};
  }
  CallEvidence evidence{run.function().code, path, run.values(), widened(result)};
  const Proof proof = prove(evidence, {Goal::Kind::arrival, line.source.line}, run.arguments(), line.scope, end);
  Finding finding{explain_proof(log, run, origin, proof)};
  finding.call.returned = run.function().show_result(result).value_or(Value());
  return finding;
}

}  // namespace probeline
