#include "why/reasons.h"

#include <algorithm>

#include "base/errno_names.h"

namespace probeline {
namespace {

using StatementKind = Statement::Kind;
using Numbers = std::set<std::uint32_t>;  ///< Of states, or of transitions.

bool names_error(const Statement& statement) {
  const auto is_error = [](const Token& token) { return token.text.starts_with('E') && errno_by_name(token.text); };
  return !statement.decides() && !statement.has("?") && std::ranges::any_of(statement.tokens, is_error);
}

bool is_test(const Statement& statement) { return statement.decides() && statement.next.size() > 1; }

class ReasonFinder {
 public:
  ReasonFinder(CallEvidence& evidence, ScopeText& text, const FittingPaths& paths)
      : evidence_(evidence), text_(text), source_(text.source), paths_(paths) {}

  /// The last runs of a statement on the ways to some states, and whether every way has one.
  std::pair<Numbers, bool> last_runs(const Numbers& states, std::uint32_t statement) const {
    Numbers runs;
    bool is_on_every_path = true;
    walk_back(states, [&](std::uint32_t transition) {
      if (paths_.statement_of(transition) == statement) runs.insert(transition);
      is_on_every_path &= runs.contains(transition) || paths_.transitions[transition].from != 0;
      return !runs.contains(transition);
    });
    return {runs, is_on_every_path && !runs.empty()};
  }

  Numbers starts_of(const Numbers& transitions) const {
    Numbers states;
    for (const std::uint32_t transition : transitions) states.insert(paths_.transitions[transition].from);
    return states;
  }

  /// Each with its last runs.
  std::vector<Numbers> tests_before(const Numbers& states) const {
    std::vector<Numbers> tests;
    Numbers tried;
    for (std::uint32_t state = states.empty() ? 0 : *states.begin(); state != 0;) {
      const std::uint32_t transition = paths_.states[state].entered_by.front();
      const std::uint32_t statement = paths_.statement_of(transition);
      state = paths_.transitions[transition].from;
      if (!is_test(source_[statement]) || !tried.insert(statement).second) continue;
      if (auto [runs, is_sure] = last_runs(states, statement); is_sure) tests.insert(tests.begin(), std::move(runs));
    }
    return tests;
  }

  ProvedStatement proved(const Numbers& runs) const {
    std::optional<ProvedStatement> common;
    for (const std::uint32_t run : runs) {
      const FittingPaths::Transition& transition = paths_.transitions[run];
      const ProvedStatement own{text_.scope, &source_[paths_.statement_of(run)], transition.values, transition.branch};
      if (!common) common = own;
      common->share_with(own);
    }
    return *common;
  }

  /// A value that is set ahead, as in `err = -EINVAL; if (c) goto out;`, is made by the jump that keeps it. Where no
  /// jump does, it is kept by the last test that could have led to another value.
  std::vector<Reason> reasons_for_assignment(const Numbers& ends, std::uint32_t assignment) {
    Numbers leading_to_ends;
    walk_back(ends, [&](std::uint32_t transition) {
      leading_to_ends.insert(transition);
      return paths_.statement_of(transition) != assignment;
    });
    std::map<std::uint32_t, Numbers> makers, keepers;
    std::set<Keeping> seen;
    std::vector<Keeping> open;
    for (const std::uint32_t run : last_runs(ends, assignment).first) open.push_back({paths_.transitions[run].to, run});
    while (!open.empty()) {
      const Keeping now = open.back();
      open.pop_back();
      if (!seen.insert(now).second) continue;
      if (ends.contains(now.state) || now.is_final) {
        const std::uint32_t run = now.keeper != none ? now.keeper : now.maker;
        (now.keeper != none ? keepers : makers)[paths_.statement_of(run)].insert(run);
        if (now.has_left_guard) makers[assignment] = last_runs(ends, assignment).first;
        continue;
      }
      for (const std::uint32_t next : paths_.states[now.state].left_by) {
        if (leading_to_ends.contains(next) && paths_.statement_of(next) != assignment)
          open.push_back(after(now, next, assignment));
      }
    }
    std::vector<Reason> reasons;
    for (const auto& [statement, runs] : makers) std::ranges::move(reasons_for(runs), std::back_inserter(reasons));
    for (const auto& [statement, runs] : keepers)
      reasons.push_back(reason(proved(last_runs(ends, assignment).first), assignment, starts_of(runs), runs));
    return reasons;
  }

  std::vector<Reason> reasons_for(const Numbers& runs) {
    const ProvedStatement made_at = proved(runs);
    const std::uint32_t statement = paths_.statement_of(*runs.begin());
    if (made_at.statement->has("?")) return {reason(made_at, statement, starts_of(runs), runs)};
    return reasons_for(made_at, statement, starts_of(runs));
  }

  /// The innermost test around the statement decided. Where there is none, or a `goto` came from outside it, that is
  /// the last test that could have led to success.
  std::vector<Reason> reasons_for(const ProvedStatement& made_at, std::uint32_t statement, const Numbers& states) {
    const std::uint32_t guard = guard_of(statement);
    std::map<std::uint32_t, Numbers> deciding;
    Numbers before_jumps;
    walk_back(states, [&](std::uint32_t transition) {
      const std::uint32_t earlier = paths_.statement_of(transition);
      if (earlier == guard) deciding[guard].insert(transition);
      if (earlier != guard && !text_.encloses(guard, earlier) && source_[earlier].kind == StatementKind::jump)
        before_jumps.insert(paths_.transitions[transition].from);
      return guard != none && earlier != guard && !before_jumps.contains(paths_.transitions[transition].from);
    });
    bool may_have_no_test = false;
    walk_back(guard == none ? states : before_jumps, [&](std::uint32_t transition) {
      const bool decides = could_succeed(transition, {statement});
      if (decides) deciding[paths_.statement_of(transition)].insert(transition);
      may_have_no_test |= !decides && paths_.transitions[transition].from == 0;
      return !decides;
    });
    std::vector<Reason> reasons;
    for (const auto& [test, runs] : deciding) reasons.push_back(reason(made_at, statement, states, runs));
    if (may_have_no_test) reasons.push_back(reason(made_at, statement, states, {}));
    return reasons;
  }

 private:
  /// How a value that was assigned has come to a state.
  struct Keeping {
    std::uint32_t state;
    std::uint32_t maker;          ///< The run of the assignment, or of the last jump that kept its value.
    std::uint32_t keeper = none;  ///< The run of the last test that kept it, unless a jump did.
    bool follows_test = false;
    Numbers keeping_tests;        ///< The statements of those that it is still inside.
    bool has_left_guard = false;  ///< The jump lies outside an `if` around the assignment, so either may be the reason.
    bool is_final = false;

    friend auto operator<=>(const Keeping&, const Keeping&) = default;  // NOLINT(modernize-use-nullptr)
  };

  void walk_back(const Numbers& states, const std::function<bool(std::uint32_t)>& goes_on_past) const {
    Numbers seen = states;
    for (std::vector open(states.begin(), states.end()); !open.empty();) {
      const std::uint32_t state = open.back();
      open.pop_back();
      for (const std::uint32_t transition : paths_.states[state].entered_by) {
        const std::uint32_t from = paths_.transitions[transition].from;
        if (goes_on_past(transition) && seen.insert(from).second) open.push_back(from);
      }
    }
  }

  Keeping after(Keeping now, std::uint32_t transition, std::uint32_t assignment) {
    const std::uint32_t index = paths_.statement_of(transition);
    const Statement& statement = source_[index];
    const std::string target = text_.target_of(assignment);
    const std::uint32_t guard = guard_of(assignment);
    const bool is_kept_by_jump = paths_.statement_of(now.maker) != assignment;
    now.state = paths_.transitions[transition].to;
    std::erase_if(now.keeping_tests, [&](std::uint32_t test) { return !text_.encloses(test, index); });
    if (is_test(statement)) {
      // A test of the value itself only passes it on.
      const bool keeps = !statement.has(target) && could_change(transition, assignment);
      now.follows_test = true;
      // In `if (ok) err = f(); break;` the jump is taken either way.
      if (keeps && could_succeed(transition, {})) now.keeping_tests.clear();
      if (keeps) now.keeping_tests.insert(index);
      // `if (bad) err = -EINVAL;` has its own guard. But after `if (nonblocking) err = -EAGAIN;`, the reason may as
      // well be a later `if (has_data) err = copy();`.
      const bool is_past_guard = guard != none && !text_.encloses(guard, index);
      if (keeps && !is_kept_by_jump &&
          (!is_past_guard || (source_[guard].kind == StatementKind::condition && could_succeed(transition, {})))) {
        now.keeper = transition;
        now.has_left_guard = is_past_guard;
      }
    } else if (statement.kind == StatementKind::jump || statement.kind == StatementKind::return_) {
      if (!now.keeping_tests.empty() && !text_.encloses(guard_of(index), assignment) && !statement.has("continue"))
        return {.state = now.state,
                .maker = transition,
                .follows_test = true,
                .has_left_guard =
                    guard != none && source_[guard].kind == StatementKind::condition && !text_.encloses(guard, index)};
      // A `break` at the end of a longer case is only the way out of its `switch`.
      const bool is_end_of_case = statement.has("break") && guard != none &&
                                  source_[guard].kind == StatementKind::selector &&
                                  source_[assignment - 1].kind != StatementKind::label;
      now.is_final = !now.follows_test && !is_end_of_case && !statement.has("continue");
    } else {
      // From here on another variable has the value.
      now.is_final = !text_.target_of(index).empty() && text_.target_of(index) != target && statement.has(target) &&
                     text_.may_carry_result(text_.target_of(index));
    }
    return now;
  }

  /// The innermost test around a statement, other than a `switch` that can come there from each of its cases.
  std::uint32_t guard_of(std::uint32_t statement) const {
    for (std::uint32_t guard = source_[statement].parent; guard != none; guard = source_[guard].parent) {
      const auto leads_there = [&](std::uint32_t next) { return text_.reaches_without_loops(next, statement); };
      if (is_test(source_[guard]) &&
          (source_[guard].kind != StatementKind::selector || !std::ranges::all_of(source_[guard].next, leads_there)))
        return guard;
    }
    return none;
  }

  /// Whether a statement that passes a test can be reached from the outcomes that a run did not have.
  bool can_reach(std::uint32_t transition, const std::function<StatementIds(std::uint32_t)>& next_of,
                 const std::function<bool(std::uint32_t)>& is_it) const {
    StatementIds open = next_of(paths_.statement_of(transition));
    std::erase(open, paths_.successor_of(transition));
    for (Numbers seen{SourceGraph::outside}; !open.empty();) {
      const std::uint32_t statement = open.back();
      open.pop_back();
      if (!seen.insert(statement).second) continue;
      if (is_it(statement)) return true;
      std::ranges::copy(next_of(statement), std::back_inserter(open));
    }
    return false;
  }

  /// Whether another outcome of a test could have kept the function from returning what was assigned.
  bool could_change(std::uint32_t transition, std::uint32_t assignment) {
    const std::string target = text_.target_of(assignment);
    const std::uint32_t test = paths_.statement_of(transition);
    const auto [known, is_new] = changes_.try_emplace({test, paths_.successor_of(transition)});
    if (!is_new) return known->second;
    const std::uint32_t variable = text_.variable_named(target, test);
    SourceVariables variables;
    if (variable != none) variables[variable] = {KnownBits::of(evidence_.wanted)};
    const auto next_of = [&](std::uint32_t statement) {
      const bool tests_it = source_[statement].decides() && source_[statement].has(target);
      return tests_it ? successors_given(evidence_, text_, statement, variables) : source_[statement].next;
    };
    return known->second = can_reach(transition, next_of, [&](std::uint32_t statement) {
             const Statement& other = source_[statement];
             if (statement == assignment) return false;
             if (variable == none) return text_.target_of(statement) == target;
             return text_.assigns(statement, variable) || other.takes_address_of(target) ||
                    (other.kind == StatementKind::return_ && !other.has(target));
           });
  }

  /// Whether another outcome of a test could have returned something else than an error of the function's own, without
  /// coming back to the statements that did run after it.
  bool could_succeed(std::uint32_t transition, const Numbers& later) const {
    const auto is_failure = [&](std::uint32_t statement) {
      if (!is_error_number(sign_extend(evidence_.wanted, 32)) || !names_error(source_[statement])) return false;
      while (source_[statement].kind == StatementKind::plain && source_[statement].next.size() == 1)
        statement = source_[statement].next.front();
      return source_[statement].kind == StatementKind::return_ || source_[statement].has("goto");
    };
    const auto stops = [&](std::uint32_t statement) { return later.contains(statement) || is_failure(statement); };
    const auto next_of = [&](std::uint32_t statement) {
      return stops(statement) ? StatementIds() : source_[statement].next;
    };
    return is_test(source_[paths_.statement_of(transition)]) &&
           can_reach(transition, next_of, [&](std::uint32_t statement) {
             return !stops(statement) && std::ranges::count(source_[statement].next, SourceGraph::outside) != 0;
           });
  }

  /// `states` are those before the statement or, if the deciding test comes after it, before that.
  Reason reason(const ProvedStatement& made_at, std::uint32_t statement, const Numbers& states,
                const Numbers& deciding) const {
    const std::uint32_t decided = deciding.empty() ? none : paths_.statement_of(*deciding.begin());
    std::vector<Numbers> tests = tests_before(states);
    const auto is_deciding = [&](const Numbers& runs) { return paths_.statement_of(*runs.begin()) == decided; };
    if (decided != none && std::ranges::none_of(tests, is_deciding)) tests.push_back(deciding);

    // Where no test of its own leads to the statement, the reason is all those that could have led to success.
    std::vector<bool> is_escape(tests.size());
    Numbers later{statement};
    bool lacks_own_test = decided != statement && !text_.encloses(decided, statement);
    for (std::size_t index = tests.size(); index-- > 0;) {
      const std::uint32_t test = paths_.statement_of(*tests[index].begin());
      is_escape[index] =
          std::ranges::all_of(tests[index], [&](std::uint32_t run) { return could_succeed(run, later); });
      lacks_own_test |= is_escape[index] && text_.encloses(decided, test) && test < statement;
      later.insert(test);
    }
    Reason found{.made_at = made_at, .has_deciding_test = decided != none};
    for (std::size_t index = 0, end = tests.size(); index < tests.size(); ++index) {
      const std::uint32_t test = paths_.statement_of(*tests[index].begin());
      const ProvedStatement own = proved(test == decided ? deciding : tests[index]);
      if (test == decided || text_.encloses(test, statement) || (lacks_own_test && is_escape[index]))
        found.because.push_back(own);
      if (index <= end) found.path.push_back(own);
      if (test == decided) end = index;
    }
    return found;
  }

  CallEvidence& evidence_;
  ScopeText& text_;
  const SourceGraph& source_;
  const FittingPaths& paths_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, bool> changes_;
};

}  // namespace

void ProvedStatement::share_with(const ProvedStatement& other) {
  const auto& others = other.values.objects;
  std::erase_if(values.objects, [&](const auto& object) {
    return !others.contains(object.first) || others.at(object.first).first != object.second.first;
  });
  const auto number_of = [](const auto& side) { return side.first; };
  const bool has_same_operand = values.operand == other.values.operand;
  if (!has_same_operand || !std::ranges::equal(values.compared, other.values.compared, {}, number_of, number_of))
    values.compared.clear();
  if (!has_same_operand) values.operand.clear();
  if (branch != other.branch) branch.reset();
}

std::vector<Reason> find_reasons(CallEvidence& evidence, ScopeText& text, const FittingPaths& paths,
                                 const Numbers& ends, std::uint32_t statement) {
  ReasonFinder finder(evidence, text, paths);
  if (!text.target_of(statement).empty()) return finder.reasons_for_assignment(ends, statement);
  return finder.reasons_for(finder.last_runs(ends, statement).first);
}

std::vector<Reason> find_reasons_for_arrival(CallEvidence& evidence, ScopeText& text, const FittingPaths& paths,
                                             const Numbers& ends) {
  const std::uint32_t statement = paths.states[*ends.begin()].statement;
  return ReasonFinder(evidence, text, paths).reasons_for({text.scope, &text.source[statement]}, statement, ends);
}

std::vector<ProvedStatement> tests_before(CallEvidence& evidence, ScopeText& text, const FittingPaths& paths,
                                          const Numbers& ends, std::uint32_t statement) {
  const ReasonFinder finder(evidence, text, paths);
  std::vector<ProvedStatement> tests;
  for (const Numbers& runs : finder.tests_before(finder.starts_of(finder.last_runs(ends, statement).first)))
    tests.push_back(finder.proved(runs));
  return tests;
}

}  // namespace probeline
