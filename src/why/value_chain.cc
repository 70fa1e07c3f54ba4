#include "why/value_chain.h"

#include <algorithm>

#include "base/bits.h"
#include "code/result_sources.h"
#include "follow/look_ahead.h"
#include "statements/edge_probes.h"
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

/// The statement that the source passes next, where the instruction's own line says too little. A constant that is all
/// a function returns is often set under its closing brace. And a test in an inlined helper that does not make the
/// error stands for the caller's test of its result, if that has no branch left.
std::optional<ResolvedSite> better_line(const Invocation& invocation, const Origin& origin, std::uint64_t value) {
  const std::string_view error = errno_name(-static_cast<int>(value));
  if ((origin.kind != Origin::Kind::branch && origin.kind != Origin::Kind::constant) || error.empty())
    return std::nullopt;
  MappedFunction& code = invocation.function->code;
  ResolvedSite site = site_of_instruction(code, invocation.path.instructions[origin.positions.back()]);
  const std::vector<ResolvedSite> naming = lines_that_name(code, error);
  const auto is_in_scope = [&](const ResolvedSite& line) { return line.scope == site.scope; };
  if (origin.kind == Origin::Kind::constant)
    return naming.size() == 1 && naming.front().source != site.source ? std::optional(naming.front()) : std::nullopt;
  if (site.scope == none || site.scope == site.position.real || code.map_of(site.scope) == nullptr ||
      std::ranges::any_of(naming, is_in_scope))
    return std::nullopt;

  const SourceLine call = code.unit().scopes[site.scope].call;
  site.scope = code.unit().scopes[site.scope].parent;
  const auto heads = std::ranges::any_of(naming, is_in_scope) ? code.source_of(site.scope)->heads_of_line(call.line)
                                                              : std::vector<std::uint32_t>();
  if (heads.size() != 1) return std::nullopt;
  const SourceGraph& source = *code.source_of(site.scope);
  const auto has_branch = [&](std::uint32_t test) {
    return std::ranges::any_of(std::span(invocation.path.instructions).subspan(origin.positions.back() + 1),
                               [&](std::uint32_t instruction) {
                                 return instruction != none && code.flow().instructions[instruction].is_decision() &&
                                        site_of_instruction(code, instruction).source.line == source[test].line;
                               });
  };
  const std::vector<std::string_view> results = source[heads.front()].assigned();
  // An assignment of the error may come between the two.
  for (std::uint32_t next = heads.front(); next <= heads.front() + 2 && next < source.size() && results.size() == 1;
       ++next) {
    if (!source[next].decides()) continue;
    site.source = {call.file, source[next].line};
    return next != heads.front() && source[next].has(results.front()) && !has_branch(next) ? std::optional(site)
                                                                                           : std::nullopt;
  }
  return std::nullopt;
}

class ChainFinder {
 public:
  ChainFinder(Follower& follower, const CallLog& log, unsigned depth) : follower_(follower), log_(log), depth_(depth) {}

  /// Each of these adds an invocation to the chain, and then what lies below it.
  void add_result(const Invocation& invocation, std::uint64_t value) {
    const FollowedFunction& function = *invocation.function;
    add(invocation,
        find_origin(function.flow(), *function.image().arch, invocation.path, value,
                    function.result.size == 0 ? 64 : function.result.size * 8,
                    calls_that_keep_result(function.image())),
        value, function.show_result(value).value_or(show_error(value)));
  }

  void add(const Invocation& invocation, const Origin& origin, std::uint64_t value, Value returned) {
    const std::size_t own = calls_.size();
    calls_.push_back(explain_origin(log_, invocation, origin, errno_name(-static_cast<int>(value))));
    calls_[own].returned = std::move(returned);
    if (const auto line = better_line(invocation, origin, value)) {
      calls_[own].path.push_back(decision_of(invocation.function->image(), *line));
      // The likeliest line is always one of the candidates.
      if (!calls_[own].candidates.empty()) calls_[own].candidates.push_back(calls_[own].path.back());
    }
    if (const FollowedFunction* callee = origin.kind == Origin::Kind::call
                                             ? follower_.callee_in(log_, invocation, origin.positions.back())
                                             : nullptr) {
      calls_[own].callee_refuses_probes = !callee->check();
      if (calls_[own].callee.empty()) calls_[own].unfollowed = callee->name();
    }
    if (own == depth_) return;
    calls_[own].unfollowed.clear();
    if (origin.kind == Origin::Kind::call) add_callee(invocation, origin.positions.back(), value);
    if (origin.kind == Origin::Kind::computed) add_stored(invocation, origin.positions.back(), value);
    if (origin.kind == Origin::Kind::selection) add_selected(invocation, origin, value);
    // One error is turned into another. A test of any other result, as of `capable()`, is an answer as it is,
    // and -1 is as often that of `strcmp()`.
    const auto tested = origin.tested_call ? tested_number(log_, invocation, origin.positions.back()) : std::nullopt;
    if (tested && is_error_number(*tested) && *tested != -1)
      add_callee(invocation, *origin.tested_call, static_cast<std::uint64_t>(*tested));
  }

  Finding finish() {
    Finding finding{std::move(calls_.front()), std::move(wanted_)};
    std::string unfollowed = finding.wanted.empty() ? calls_.back().unfollowed : finding.wanted.front()->name();
    if (calls_.size() > 1) calls_.back().unfollowed.clear();
    if (calls_.size() > 1 || !finding.wanted.empty()) finding.call.unfollowed = std::move(unfollowed);
    finding.call.chain.assign(std::move_iterator(calls_.begin() + 1), std::move_iterator(calls_.end()));
    return finding;
  }

 private:
  /// A guess must not put probes into the allocator, say, which every task would pay for.
  static bool is_worth_a_guess(FollowedFunction& function, std::uint64_t value) {
    return function.can_be_callee() &&
           may_make_error(function.image(), *function.entry.position.symbol, sign_extend(value, 32));
  }

  /// One that got its probes during this call is wanted too: the next call will show it.
  void want(FollowedFunction* function) {
    if (!function->is_root && (!function->has_probes() || function->attached_ns > log_.task.time_ns))
      wanted_.push_back(function);
  }

  void add_callee(const Invocation& caller, std::size_t position, std::uint64_t value) {
    FollowedFunction* callee = follower_.callee_in(log_, caller, position);
    if (callee == nullptr) return;
    if (const Invocation* inner = log_.started_by(caller, position, callee)) return add_result(*inner, value);
    if (!callee->check()) return add_unprobed(caller, position, *callee, value);
    want(callee);
    if (wanted_.empty()) calls_.back().unfollowed = callee->name();
  }

  /// Keeps what `attempt` adds only if that ends where the very value is made.
  bool confirms(const std::function<void()>& attempt) {
    const std::size_t before = calls_.size();
    attempt();
    const Call::Cause cause = calls_.back().cause;
    if (calls_.size() > before && (cause == Call::Cause::branch || cause == Call::Cause::constant)) return true;
    calls_.resize(before);
    return false;
  }

  /// A conditional move may have picked a callee's result, if that was the value.
  void add_selected(const Invocation& invocation, const Origin& origin, std::uint64_t value) {
    for (const std::size_t position : origin.positions) {
      if (invocation.instruction_at(position).is_call() && confirms([&] { add_callee(invocation, position, value); }))
        return;
    }
  }

  /// The value was loaded at a position. Whoever stored it last, the function or a callee, made it.
  void add_stored(const Invocation& invocation, std::size_t position, std::uint64_t value) {
    const Effect& load = invocation.instruction_at(position).effect;
    const Arch& arch = *invocation.function->image().arch;
    if (load.kind != Effect::Kind::move || load.a.kind != Operand::Kind::memory ||
        !is_error_number(sign_extend(value, 32)))
      return;
    add_store(invocation, position, value,
              is_local(invocation.function->flow(), arch, load.a) ? std::nullopt : std::optional(load.a.number), false);
  }

  bool add_store(const Invocation& invocation, std::size_t end, std::uint64_t value,
                 std::optional<std::int64_t> displacement, bool is_new) {
    constexpr std::size_t most_suspects = 3;
    FollowedFunction& function = *invocation.function;
    const Origin own = find_store_origin(function.flow(), *function.image().arch, invocation.path, end, value,
                                         displacement, calls_that_keep_result(function.image()));
    const std::size_t first = own.kind == Origin::Kind::unknown ? 0 : own.set_at;
    std::size_t suspects = 0;
    for (std::size_t position = end; position-- > first && calls_.size() + 1 < depth_;) {
      if (invocation.path.instructions[position] == none) break;
      const Instruction& instruction = invocation.instruction_at(position);
      FollowedFunction* callee =
          instruction.is_call() || instruction.is_tail_call ? follower_.callee_in(log_, invocation, position) : nullptr;
      const Invocation* inner = callee != nullptr ? log_.started_by(invocation, position, callee) : nullptr;
      if (inner == nullptr) {
        const bool is_suspect = !is_new && (callee != nullptr ? is_worth_a_guess(*callee, value)
                                                              : instruction.is_call() && instruction.callee.empty());
        if (is_suspect && ++suspects <= most_suspects && callee != nullptr) want(callee);
        continue;
      }
      if (is_new) calls_.push_back(explain_origin(log_, invocation, {Origin::Kind::call, {position}}));
      if (is_new) calls_.back().returned = show_error(value);
      if (add_store(*inner, inner->path.instructions.size(), value, displacement, true)) return true;
      if (is_new) calls_.pop_back();
    }
    if (own.kind == Origin::Kind::unknown || suspects != 0) return false;
    wanted_.clear();
    if (!is_new) calls_.pop_back();
    const std::size_t index = calls_.size();
    add(invocation, own, value, show_error(value));
    calls_[index].caveats.emplace_back("The value is stored in memory there, not returned.");
    return true;
  }

  /// The last invocation that a call in `callee` started, of those that can give its result.
  const Invocation* last_callee_of(const Invocation& caller, std::size_t position, FollowedFunction& callee,
                                   const Instruction& entered_by, std::uint64_t value, unsigned level = 0) {
    constexpr unsigned most_unprobed_levels = 2;
    const Invocation* last = nullptr;
    for (const std::uint32_t instruction : find_result_sources(callee.flow(), *callee.image().arch).calls) {
      const Instruction& call =
          callee.flow().instructions[instruction].is_call() ? callee.flow().instructions[instruction] : entered_by;
      FollowedFunction* target = follower_.direct_callee(callee, instruction);
      if (target != nullptr && target != &callee && !target->check() && level < most_unprobed_levels)
        last = std::max(last, last_callee_of(caller, position, *target, call, value, level + 1));
      for (const Invocation& one : log_.invocations_during(caller, position)) {
        const bool returns_there = call.is_call()
                                       ? log_.returns_behind(one, callee.image(), call)
                                       : log_.entry_of(one).header.frame == log_.entry_of(caller).header.frame;
        if (one.function == target && returns_there) last = std::max(last, &one);
      }
      if (target != nullptr && is_worth_a_guess(*target, value)) want(target);
    }
    return last;
  }

  void add_unprobed(const Invocation& caller, std::size_t position, FollowedFunction& callee, std::uint64_t value) {
    const Event* event = log_.event_at(caller, position);
    const std::size_t own = calls_.size();
    calls_.push_back({callee.name(), log_.task, event != nullptr ? event->values() : std::vector<Value>(),
                      callee.show_result(value).value_or(show_error(value))});
    const std::string obstacle = callee.check().error().cause;
    const Invocation* inner =
        own < depth_ ? last_callee_of(caller, position, callee, caller.instruction_at(position), value) : nullptr;
    std::vector<FollowedFunction*> others = std::exchange(wanted_, {});
    if (inner != nullptr && confirms([&] { add_result(*inner, value); })) {
      calls_[own].callee = inner->function->name();
      calls_[own].caveats.push_back(fmt::format(
          "{} That it passed the value on is inferred: the last callee that was seen in it made the same.", obstacle));
      return;
    }
    if (wanted_.empty()) wanted_ = std::move(others);
    Call& call = calls_[own];
    for (const ResolvedSite& line : lines_that_name(callee.code, errno_name(-static_cast<int>(value))))
      call.candidates.push_back(decision_of(callee.image(), line));
    for (const auto& [instruction, constant] : call.candidates.empty()
                                                   ? find_result_sources(callee.flow(), *callee.image().arch).constants
                                                   : ResultSources().constants) {
      if (constant == sign_extend(value, 32))
        call.candidates.push_back(decision_of(callee.image(), site_of_instruction(callee.code, instruction)));
    }
    // A value can also be computed, so to find no line that has it proves nothing.
    call.caveats.push_back(obstacle + (call.candidates.empty() ? " Where it makes this value is not known."
                                                               : " These of its lines can make this value:"));
  }

  Follower& follower_;
  const CallLog& log_;
  unsigned depth_;
  std::vector<Call> calls_;
  std::vector<FollowedFunction*> wanted_;
};

}  // namespace

void plan_value_probes(Follower& follower, FollowedFunction& function) {
  plan_decisions(follower, function);
  OpenImage& image = function.image();
  for (const std::uint32_t instruction : find_result_sources(function.flow(), *image.arch).calls) {
    const auto target = function.flow().instructions[instruction].decoded.target;
    const auto refusal = target ? image.refusals().at(*target) : std::nullopt;
    const FollowedFunction* callee =
        refusal && covers_function(*refusal) ? follower.direct_callee(function, instruction) : nullptr;
    if (callee == nullptr || function.wanted_instructions.contains(instruction) || !callee->result.expression) continue;
    for (const Reading& argument : callee->arguments) {
      const std::uint32_t registers = registers_in(argument.expression) | registers_in(argument.extent.length);
      if (argument.parts.empty() && (registers >> image.arch->stack_pointer & 1) == 0)
        function.wanted_instructions[instruction].push_back(argument);
    }
  }
}

Finding follow_result(Follower& follower, const CallLog& log, unsigned depth) {
  ChainFinder finder(follower, log, depth);
  finder.add_result(log.root(), log.events.back().header.value);
  return finder.finish();
}

Finding follow_argument(Follower& follower, const CallLog& log, std::size_t position, unsigned argument,
                        const Value& error, unsigned depth) {
  const FollowedFunction& function = *log.root().function;
  const Arch& arch = *function.image().arch;
  ChainFinder finder(follower, log, depth);
  finder.add(log.root(),
             find_argument_origin(function.flow(), arch, log.root().path, position, arch.argument_registers[argument],
                                  calls_that_keep_result(function.image())),
             error.number, error);
  return finder.finish();
}

Finding follow_arrival(Follower& follower, const CallLog& log, std::size_t position, unsigned depth) {
  const Invocation& root = log.root();
  const FollowedFunction& function = *root.function;
  const std::uint32_t goal = root.path.instructions[position];
  // The last branch whose other edge need not have come here. A line on an edge has its probe on that branch.
  Origin origin{Origin::Kind::constant, {position}};
  for (std::size_t at = position + (constant_in(function.marks.at(goal)) ? 0 : 1);
       at-- > 0 && origin.kind == Origin::Kind::constant;) {
    if (root.path.instructions[at] == none) origin = {};
    if (root.path.instructions[at] == none || !root.instruction_at(at).is_decision()) continue;
    const auto leads_elsewhere = [&](std::uint32_t next) {
      return next != root.path.instructions[at + 1] && can_avoid(function.flow(), next, goal);
    };
    if (at == position || std::ranges::any_of(root.instruction_at(at).next, leads_elsewhere))
      origin = {Origin::Kind::branch,
                {at},
                at,
                find_tested_call(function.flow(), *function.image().arch, root.path, at,
                                 calls_that_keep_result(function.image()))};
  }
  ChainFinder finder(follower, log, depth);
  finder.add(root, origin, 0, function.show_result(log.events.back().header.value).value_or(Value()));
  return finder.finish();
}

}  // namespace probeline
