#include "why/value_chain.h"

#include <algorithm>

#include "base/bits.h"
#include "why/explainer.h"
#include "why/inference.h"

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

/// Where a function got the value from its caller: in a register, or in memory.
struct Passed {
  std::optional<Location> location;
  std::uint64_t address = 0;
};
using PassedIn = std::optional<Passed>;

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
      proof = prove_in(run, origin, use, texts_[&run.function()]);
    const Provenance only = proof.answers.size() == 1 ? proof.answers.front().provenance : Provenance();
    if (only.kind == Provenance::Kind::call) origin = {Origin::Kind::call, {only.number}};
    const std::size_t own = calls_.size();
    add_explained(run, origin, proof, use.value);
    if (proof.is_certain() || origin.is_own_constant()) return std::nullopt;
    if (origin.kind == Origin::Kind::argument) return Passed{run.values()[origin.source].operation.to};
    if (origin.kind == Origin::Kind::computed && own != depth_) return add_stored(run, origin, use.value);
    if (origin.kind != Origin::Kind::call || proof.answers.size() > 1) return std::nullopt;

    const std::size_t position = origin.positions.back();
    const PassedIn passed_in = add_callee(run, position, use.value);
    if (!passed_in || !wanted_.empty()) return std::nullopt;
    // The callee only gave back what it was passed, so the chain goes sideways.
    const std::vector<Call> callees(calls_.begin() + static_cast<std::ptrdiff_t>(own) + 1, calls_.end());
    calls_.resize(passed_in->location ? own : own + 1);
    if (passed_in->location)
      return add(run, {run.values().in(position, *passed_in->location), use.value, use.goal, position, true});
    const Search search = add_store(run, position, passed_in->address, use.value, true);
    if (search.is_found) return search.passed_in;
    std::ranges::copy(callees, std::back_inserter(calls_));
    return search.passed_in;
  }

  void add_explained(const FunctionRun& run, const Origin& origin, const Proof& proof, std::uint64_t value) {
    add_link(run, explain_proof(log_, run, origin, proof), value);
    if (proof.is_certain() && proof.answers.front().has_deciding_test)
      add_tested_call(run, proof.answers.front().path.back().branch, value);
    if (!proof.is_certain() && proof.answers.size() < 2 && origin.kind == Origin::Kind::branch &&
        origin.positions.size() == 1)
      add_tested_call(run, origin.positions.back(), value);
  }

  /// For a function without probes.
  PassedIn add_inferred(FollowedFunction& function, std::uint64_t value, const FunctionRun* caller,
                        std::size_t position) {
    Inference inference = infer_result(follower_, log_, function, value, caller, position);
    if (inference.only_run) return add_result(*inference.only_run, value);
    inference.call.returned = function.show_result(value).value_or(show_error(value));
    calls_.push_back(std::move(inference.call));
    for (FollowedFunction* suspect : inference.suspects) want(suspect);
    if (!function.is_unprobed && !inference.breakpoints.empty())
      wanted_breakpoints_ = {&function, inference.breakpoints};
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
  /// One that got its probes during this call is wanted too: the next call will show it.
  void want(FollowedFunction* function) {
    if (!function->is_root && !function->had_probes_at(log_.task.time_ns)) wanted_.push_back(function);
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
    if (callee == nullptr || callee->entry.scope == none || error == -1) return;
    const std::size_t own = calls_.size();
    const bool was_passed_in =
        add_callee(run, tested->position, static_cast<std::uint64_t>(error)).value_or(Passed()).location.has_value();
    // A proved answer is not given up for a doubtful one about the same error.
    const bool is_worse =
        error == sign_extend(value, 32) && calls_[own - 1].certain && !calls_.back().certain && wanted_.empty();
    if (was_passed_in || is_worse) calls_.resize(own);
  }

  /// The value was loaded. Whoever stored it last, the function or a callee, made it.
  PassedIn add_stored(const FunctionRun& run, const Origin& origin, std::uint64_t value) {
    const auto load = std::ranges::find(run.values().accesses(), origin.source, &PathValues::Access::value);
    const auto address = load != run.values().accesses().end() ? run.values().address_of(*load) : std::nullopt;
    if (!address || !is_error_number(sign_extend(value, 32))) return std::nullopt;
    return add_store(run, load->position, *address, value, true).passed_in;
  }

  struct Search {
    bool is_found = false;
    PassedIn passed_in;  ///< Unless it is found: the address, if nothing in the run can have stored there.
  };

  /// `is_in_chain` says whether the run is its last link already.
  Search add_store(const FunctionRun& run, std::size_t end, std::uint64_t address, std::uint64_t value,
                   bool is_in_chain) {
    constexpr std::size_t most_suspects = 3;
    const PathValues& values = run.values();
    const auto own =
        std::find_if(values.accesses().rbegin(), values.accesses().rend(), [&](const PathValues::Access& access) {
          // The probes need not have seen where the very error was stored.
          const bool is_the_error = values[access.value].known.number(32) == (value & low_mask(32));
          return access.operation.opcode == Opcode::store && access.position < end &&
                 values.address_of(access).value_or(is_the_error ? address : 0) == address;
        });
    const bool has_own = own != values.accesses().rend();
    const std::size_t own_link = calls_.size() - (is_in_chain ? 1 : 0);
    std::size_t suspects = 0;
    for (std::size_t position = end; position-- > (has_own ? own->position : 0) && calls_.size() + 1 < depth_;) {
      if (run.path().instructions[position] == none) return {};
      const Instruction& instruction = run.instruction_at(position);
      if (!instruction.is_call() && !instruction.is_tail_call) continue;
      if (const Invocation* inner = run.started_at(position)) {
        if (!is_in_chain) add_link(run, explain_origin(log_, run, {Origin::Kind::call, {position}}), value);
        const FunctionRun callee(follower_, log_, *inner, std::nullopt, &run, position);
        const Search search = add_store(callee, callee.path().instructions.size(), address, value, false);
        if (search.is_found && search.passed_in && search.passed_in->location) {
          calls_.resize(own_link);
          return {true, add(run, {values.in(position, *search.passed_in->location), value, std::nullopt, position})};
        }
        if (search.is_found) return {true};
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
    if (!has_own && suspects == 0) return {false, Passed{.address = address}};
    if (suspects != 0 || values[own->value].known.contradicts(KnownBits::of(value, low_mask(32)))) return {};
    wanted_.clear();
    if (is_in_chain) calls_.pop_back();
    const std::size_t index = calls_.size();
    // A `cmpxchg` keeps the first error, so it made this one unless it was given another.
    const PathValue& stored = values[values.source_of(own->value)];
    const bool is_exchange = stored.operation.opcode == Opcode::select && stored.position == own->position &&
                             values[stored.inputs[0]].known.number(32) == (value & low_mask(32));
    const PassedIn passed_in =
        add(run, {is_exchange ? stored.inputs[0] : own->value, value, Goal{Goal::Kind::store}, own->position});
    calls_[index].caveats.emplace_back("The value is stored in memory there, not returned.");
    return {true, passed_in};
  }

  Follower& follower_;
  const CallLog& log_;
  unsigned depth_;
  std::map<const FollowedFunction*, SourceTexts> texts_;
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

Finding follow_arrival(Follower& follower, const CallLog& log, std::size_t position, const ResolvedSite& line,
                       unsigned depth) {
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
  SourceTexts texts;
  CallEvidence evidence{run.function().code, texts, path, run.values(), widened(result)};
  const Proof proof = prove(evidence, {Goal::Kind::arrival, line.source.line}, run.arguments(), line.scope, end);
  ChainFinder finder(follower, log, depth);
  finder.add_explained(run, origin, proof, result);
  Finding finding = finder.finish();
  finding.call.returned = run.function().show_result(result).value_or(Value());
  return finding;
}

}  // namespace probeline
