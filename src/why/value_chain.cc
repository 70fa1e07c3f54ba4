#include "why/value_chain.h"

#include <algorithm>

#include "base/bits.h"
#include "causes/cause_finder.h"
#include "why/explainer.h"
#include "why/grounds.h"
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

/// What a predicate or a search has said: true, false or NULL. An allocator is neither, and probes in one would slow a
/// machine that is short of memory.
std::optional<std::uint64_t> truth_given_by(const FollowedFunction& callee, KnownBits result) {
  const Type& type = callee.result.type;
  const auto allocates = [](const Reading& argument) { return argument.type.is_called("gfp_t"); };
  const auto number = type.is_scalar() ? result.number(static_cast<unsigned>(8 * type.size())) : std::nullopt;
  if (!number || *number > 1 || std::ranges::any_of(callee.arguments, allocates)) return std::nullopt;
  // A `long` is a count, such as that of the bytes that were not copied.
  return type.is_pointer() || type.size() <= 4 ? number : std::nullopt;
}

/// Tests of two calls can share one branch, which is then this one's if it has tested the call that this one spells.
std::optional<std::size_t> branch_of(const FunctionRun& run, const Origin& origin, const ProvedStatement& test) {
  if (test.branch || origin.kind != Origin::Kind::branch) return test.branch;
  const PathValue* tested = tested_result(run.values(), origin.positions.back());
  const bool is_its_call =
      tested != nullptr && test.statement->has(symbol_stem(run.instruction_at(tested->position).callee));
  return is_its_call ? std::optional(origin.positions.back()) : std::nullopt;
}

/// Where a function got the value from its caller: in a register, or in memory.
struct Passed {
  std::optional<Location> location;
  std::uint64_t address = 0;
};
using PassedIn = std::optional<Passed>;

class ChainFinder {
 public:
  ChainFinder(Follower& follower, const CallLog& log, unsigned depth, std::vector<std::string_view> tags)
      : follower_(follower), log_(log), depth_(depth), grounds_(std::move(tags)) {}

  /// Each of these adds a function to the chain, and then what lies below it.
  PassedIn add_result(const FunctionRun& run, std::uint64_t value) { return add(run, {run.result(), value}); }

  PassedIn add(const FunctionRun& run, const ValueUse& use) {
    Origin origin = find_origin(run.code(), run.path(), run.values(), use.id, use.used_at);
    if (value_is_truth(use) && origin.kind != Origin::Kind::call)
      origin = origin_of_truth(run.code(), run.path(), origin);
    const bool is_from_outside = origin.kind == Origin::Kind::call || origin.kind == Origin::Kind::argument ||
                                 run.values()[origin.source].operation.opcode == Opcode::load;
    Proof proof;
    if (!run.stands_for_others() && (!is_from_outside || was_found_equal(run.path(), run.values(), origin.source)))
      proof = prove_in(run, origin, use, texts_[&run.function()]);
    const Provenance only = proof.answers.size() == 1 ? proof.answers.front().provenance : Provenance();
    // A call that was given the value cannot have made it, so each step sideways goes back in the path.
    if (only.kind == Provenance::Kind::call && only.number < use.used_at.value_or(SIZE_MAX))
      origin = {Origin::Kind::call, {only.number}};
    const std::size_t own = calls_.size();
    add_explained(run, origin, proof, use.value, !use.used_at);
    if (proof.is_certain() || origin.is_own_constant()) return std::nullopt;
    if (origin.kind == Origin::Kind::argument) return Passed{run.values()[origin.source].operation.to};
    if (origin.kind == Origin::Kind::computed && own != depth_ && !run.stands_for_others())
      return add_stored(run, origin, use.value);
    if (origin.kind != Origin::Kind::call || proof.answers.size() > 1) return std::nullopt;

    const std::size_t position = origin.positions.back();
    const PassedIn passed_in = add_callee(run, position, use.value);
    if (!passed_in || !wanted_.empty()) return std::nullopt;
    // Where several paths fit, each may have got the argument from elsewhere, unless that call was seen.
    const auto is_from_seen_call = [&](Location location) {
      const PathValue& source = run.values()[run.values().source_of(run.values().in(position, location))];
      return source.kind == PathValue::Kind::result && run.was_seen_at(source.position);
    };
    if (run.stands_for_others() && !(passed_in->location && is_from_seen_call(*passed_in->location)))
      return std::nullopt;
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

  void add_explained(const FunctionRun& run, const Origin& origin, const Proof& proof, std::uint64_t value,
                     bool is_result) {
    add_link(run, explain_proof(log_, run, origin, proof), value);
    const bool has_test = proof.is_certain() && proof.answers.front().has_deciding_test;
    const auto proved = has_test ? branch_of(run, origin, proof.answers.front().path.back()) : std::nullopt;
    const bool is_only_branch = !proof.is_certain() && proof.answers.size() < 2 &&
                                origin.kind == Origin::Kind::branch && origin.positions.size() == 1;
    std::optional<std::size_t> last;
    if (proved)
      last = std::max(proved, std::ranges::max(proof.answers.front().because, {}, &ProvedStatement::branch).branch);
    // A later condition can share its branch with another, and then only the instructions say which that is.
    if (proved && origin.kind == Origin::Kind::branch && !proof.answers.front().because.back().branch)
      last = std::max(*last, origin.positions.back());
    add_grounds(run, origin, last, is_result ? std::optional(value) : std::nullopt);
    add_tested_call(run, is_only_branch ? origin.positions.back() : proved, value);
  }

  /// `proved` is the last branch that the value rests on, if the source has shown which that is. With `result`, the
  /// branches before it count too.
  void add_grounds(const FunctionRun& run, const Origin& origin, std::optional<std::size_t> proved,
                   std::optional<std::uint64_t> result) {
    if (!proved && origin.positions.empty()) return;
    const std::size_t deciding =
        proved.value_or(origin.kind == Origin::Kind::branch ? origin.positions.front() : origin.positions.back());
    grounds_.add_objects(run, deciding);
    grounds_.grounds.is_complete = false;
    if (!proved && origin.kind != Origin::Kind::branch && origin.kind != Origin::Kind::selection) return;
    const bool is_branch = run.instruction_at(deciding).is_decision();
    grounds_.add_conditions(run, result && is_branch ? branches_that_count(run.code(), run.path(), deciding, *result)
                                                     : std::vector{deciding});
    const PathValue* tested = tested_result(run.values(), deciding);
    const FollowedFunction* callee = tested != nullptr ? run.callee_at(tested->position) : nullptr;
    grounds_.grounds.is_complete =
        tested == nullptr || (callee != nullptr && tested->known.number(8) && !truth_given_by(*callee, tested->known) &&
                              !is_error_number(sign_extend(tested->known.value, 32)));
  }

  /// For a function without probes.
  PassedIn add_inferred(FollowedFunction& function, std::uint64_t value, const FunctionRun* caller,
                        std::size_t position) {
    inferred_.push_back(&function);
    Inference inference = infer_result(follower_, log_, function, value, caller, position);
    if (inference.only_run) return add_result(*inference.only_run, value);
    inference.call.returned = function.show_result(value).value_or(show_error(value));
    calls_.push_back(std::move(inference.call));
    if (inference.sample) {
      add_grounds(*inference.sample, inference.origin, std::nullopt,
                  inference.is_only_path ? std::optional(value) : std::nullopt);
      if (inference.origin.kind == Origin::Kind::branch && inference.origin.positions.size() == 1)
        add_tested_call(*inference.sample, inference.origin.positions.back(), value);
    }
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
    Finding finding{std::move(calls_.front()), std::move(wanted_), std::move(wanted_breakpoints_),
                    std::move(grounds_.grounds), std::move(inferred_)};
    std::string unfollowed = finding.wanted.empty() ? calls_.back().unfollowed : finding.wanted.front()->name();
    if (calls_.size() > 1) calls_.back().unfollowed.clear();
    if (calls_.size() > 1 || !finding.wanted.empty()) finding.call.unfollowed = std::move(unfollowed);
    finding.call.chain.assign(std::move_iterator(calls_.begin() + 1), std::move_iterator(calls_.end()));
    return finding;
  }

 private:
  bool value_is_truth(const ValueUse& use) const { return predicates_ != 0 && use.value <= 1 && !use.used_at; }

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
    if (grounds_.add_check(caller, position, value) && !is_error_number(sign_extend(value, 32))) return std::nullopt;
    calls_.back().callee_refuses_probes = !callee->check();
    if (calls_.size() > depth_) {
      if (calls_.back().cause == Call::Cause::callee && calls_.back().callee.empty())
        calls_.back().unfollowed = callee->name();
      return std::nullopt;
    }
    if (const Invocation* inner = caller.started_at(position))
      return add_result(FunctionRun(follower_, log_, *inner, value, &caller, position), value);
    if (!callee->check() || (log_.sparse && predicates_ == 0)) return add_inferred(*callee, value, &caller, position);
    want(callee);
    if (wanted_.empty()) calls_.back().unfollowed = callee->name();
    return std::nullopt;
  }

  /// One error is turned into another, or a callee's truth value or NULL into an error.
  void add_tested_call(const FunctionRun& run, std::optional<std::size_t> branch, std::uint64_t value) {
    const PathValue* tested = branch ? tested_result(run.values(), *branch) : nullptr;
    const FollowedFunction* callee = tested != nullptr ? run.callee_at(tested->position) : nullptr;
    if (callee == nullptr || (callee->entry.scope == none && callee->arguments.empty())) return;
    const std::int64_t error = tested->used_bits >= 32 ? sign_extend(tested->known.number(32).value_or(0), 32) : 0;
    // -1 is as often the result of `strcmp()`.
    if (!is_error_number(error) || error == -1) return add_predicate(run, *tested, *callee);
    const std::size_t own = calls_.size();
    const bool was_passed_in =
        add_callee(run, tested->position, static_cast<std::uint64_t>(error)).value_or(Passed()).location.has_value();
    // A proved answer is not given up for a doubtful one about the same error.
    const bool is_worse =
        error == sign_extend(value, 32) && calls_[own - 1].certain && !calls_.back().certain && wanted_.empty();
    if (was_passed_in || is_worse) calls_.resize(own);
  }

  /// The chain keeps only the links below that are proved. What the others were about counts all the same.
  void add_predicate(const FunctionRun& run, const PathValue& tested, const FollowedFunction& callee) {
    const auto truth = truth_given_by(callee, tested.known);
    const std::size_t own = calls_.size();
    if (!truth || own > depth_ || !callee.can_be_callee()) return;
    const Call before = calls_.back();
    ++predicates_;
    add_callee(run, tested.position, *truth);
    --predicates_;
    if (!wanted_.empty()) return;
    while (calls_.size() > own && !calls_.back().certain) calls_.pop_back();
    if (calls_.size() == own) calls_.back() = before;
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
  unsigned predicates_ = 0;  ///< The chain is inside so many of them.
  GroundsFinder grounds_;
  std::map<const FollowedFunction*, SourceTexts> texts_;
  std::vector<Call> calls_;
  std::vector<FollowedFunction*> wanted_, inferred_;
  std::optional<Breakpoints> wanted_breakpoints_;
};

}  // namespace

Finding follow_result(Follower& follower, const CallLog& log, unsigned depth) {
  const std::uint64_t value = log.sparse ? log.sparse->result : log.events.back().header.value;
  ChainFinder finder(follower, log, depth, tags_for(-static_cast<int>(value)));
  if (log.sparse || log.root().function->is_unprobed) {
    finder.add_inferred(log.sparse ? *log.sparse->root : *log.root().function, value, nullptr, 0);
  } else {
    finder.add_result(FunctionRun(follower, log, log.root(), value), value);
  }
  return finder.finish();
}

Finding follow_argument(Follower& follower, const CallLog& log, std::size_t position, unsigned argument,
                        const Value& error, unsigned depth) {
  const FunctionRun run(follower, log, log.root(), std::nullopt);
  const auto location = static_cast<Location>(run.code().image.arch->argument_registers[argument]);
  ChainFinder finder(follower, log, depth, tags_for(-static_cast<int>(error.number)));
  finder.add(run, {run.values().in(position, location), error.number, std::nullopt, position});
  Finding finding = finder.finish();
  finding.call.returned = error;
  return finding;
}

namespace {

/// With `needs_branches`, the line is only the line table's word, and holds only if all the branches agree.
Finding follow_way_to(Follower& follower, const CallLog& log, std::size_t position, const ResolvedSite& line,
                      unsigned depth, bool needs_branches) {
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
  Proof proof = prove(evidence, {Goal::Kind::arrival, line.source.line}, run.arguments(), line.scope, end);
  const auto is_weak = [](const SourceAnswer& answer) { return answer.witnesses != Witnesses::branches_and_calls; };
  if (needs_branches && (proof.refutes_source || std::ranges::any_of(proof.answers, is_weak)))
    proof = {.obstacle = "It is the line table's word, and not proved: several lines may share that call."};
  ChainFinder finder(follower, log, depth, {});
  finder.add_explained(run, origin, proof, result, false);
  Finding finding = finder.finish();
  finding.call.returned = run.function().show_result(result).value_or(Value());
  return finding;
}

}  // namespace

Finding follow_arrival(Follower& follower, const CallLog& log, std::size_t position, const ResolvedSite& line,
                       unsigned depth) {
  return follow_way_to(follower, log, position, line, depth, false);
}

Finding follow_shared_call(Follower& follower, const CallLog& log, std::size_t position, unsigned depth) {
  const Invocation& root = log.root();
  return follow_way_to(follower, log, position,
                       site_of_instruction(root.function->code, root.path.instructions[position]), depth, true);
}

std::optional<Finding> follow_error_within(Follower& follower, const CallLog& log, const Value& error, unsigned depth) {
  const auto is_error = [&](std::uint64_t number) { return sign_extend(number, 32) == sign_extend(error.number, 32); };
  if (is_error(log.events.back().header.value)) return follow_result(follower, log, depth);
  const FunctionRun run(follower, log, log.root(), std::nullopt);
  const PathValues& values = run.values();
  const auto holds_error = [&](ValueId id) { return is_error(values[id].known.number(32).value_or(0)); };
  std::map<std::size_t, ValueUse> uses;
  for (const PathValues::Access& access : values.accesses()) {
    if (access.operation.opcode == Opcode::store && holds_error(access.value))
      uses[access.position] = {access.value, error.number, Goal{Goal::Kind::store}, access.position};
  }
  for (std::size_t position = 0; position < run.path().instructions.size(); ++position) {
    if (run.path().instructions[position] == none || run.instruction_at(position).callee.empty()) continue;
    for (const unsigned number : run.code().image.arch->argument_registers) {
      const ValueId id = values.in(position, static_cast<Location>(number));
      if (holds_error(id) && values[id].kind != PathValue::Kind::kept)
        uses.try_emplace(position, ValueUse{id, error.number, std::nullopt, position});
    }
  }
  if (uses.empty()) return std::nullopt;
  ChainFinder finder(follower, log, depth, {});
  finder.add(run, uses.rbegin()->second);
  return finder.finish();
}

void put_above(Call& answer, Call heading) {
  heading.cause = Call::Cause::callee;
  heading.callee = answer.function;
  heading.unfollowed = std::exchange(answer.unfollowed, {});
  heading.chain = std::exchange(answer.chain, {});
  heading.chain.insert(heading.chain.begin(), std::move(answer));
  answer = std::move(heading);
}

}  // namespace probeline
