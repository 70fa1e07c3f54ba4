#include "why/fitting_paths.h"

#include <algorithm>

#include "base/text.h"
#include "why/c_arithmetic.h"

namespace probeline {
namespace {

/// At one statement and landmark. More come from a loop that has no branch left, or from many small choices.
constexpr std::size_t most_distinct_states = 8;

/// What a statement looks at, as it is written.
struct Subjects {
  std::set<std::string> tested;  ///< Objects outside the arguments of calls, and whole calls.
  std::set<std::string> passed;

  void add(const Syntax& syntax, Tokens tokens, bool is_argument) {
    const bool is_call = syntax.kind == Syntax::Kind::call && !passes_truth_on(syntax);
    const bool is_constant = syntax.kind == Syntax::Kind::name && to_lower(syntax.text) != syntax.text;
    if (is_call || (is_object(syntax) && !is_constant))
      (is_argument ? passed : tested).insert(spelling(syntax.in(tokens)));
    if (is_object(syntax)) return;
    for (const Syntax& operand : syntax.operands)
      add(operand, tokens, is_argument || (is_call && !contains(syntax.text, "ERR")));
  }
};

class PathSearch {
 public:
  PathSearch(CallEvidence& evidence, ScopeText& text, Stretch stretch, Goal goal, Witnesses witnesses)
      : evidence_(evidence),
        text_(text),
        stretch_(stretch),
        goal_(goal),
        witnesses_(witnesses),
        code_(text),
        landmarks_(code_.along(evidence.path, stretch, witnesses)) {}

  FittingPaths search(SourceVariables parameters) {
    enter(SourceGraph::header, 0, std::move(parameters));
    while (!open_.empty() && !evidence_.is_exhausted) {
      const Open state = std::move(open_.back());
      open_.pop_back();
      for (const std::size_t end : ends_of_run(paths_.states[state.number].statement, state.landmark))
        advance(state, end);
    }
    return std::move(paths_);
  }

 private:
  struct Open {
    std::uint32_t number;
    std::size_t landmark;  ///< The first that no statement has accounted for.
    SourceVariables variables;
  };

  std::size_t next_needed(std::size_t landmark) const {
    while (landmark < landmarks_.size() && landmarks_[landmark].is_optional) ++landmark;
    return landmark;
  }

  /// Keeps the wanted value, and what all the states have in common. Any other variable may have been foreseeable.
  void widen(SourceVariables& variables, const std::map<SourceVariables, std::uint32_t>& others) const {
    for (const auto& [other, state] : others) {
      for (const auto& [number, value] : other) variables[number];
    }
    for (auto& [number, value] : variables) {
      const auto has_it = [&, number = number, value = value](const auto& other) {
        return other.first.contains(number) && other.first.at(number) == value;
      };
      if (!evidence_.is_wanted(value.known) && !std::ranges::all_of(others, has_it))
        value = {.is_unwanted = number < stored_variable && text_.may_carry_result(text_.locals.variables[number].name),
                 .is_foreseeable = true};
    }
  }

  std::uint32_t enter(std::uint32_t statement, std::size_t landmark, SourceVariables variables) {
    auto& known = numbers_[{statement, landmark}];
    const std::uint32_t kept = goal_.kind == Goal::Kind::store ? stored_variable : result_variable;
    std::erase_if(variables, [&](const auto& variable) {
      const auto& [number, value] = variable;
      if (number >= stored_variable || statement == SourceGraph::outside) return number != kept;
      return !text_.is_used_from(statement, number) || value == SourceValue();
    });
    if (known.size() >= most_distinct_states) widen(variables, known);
    const auto [state, is_new] = known.try_emplace(variables, count_of(paths_.states));
    if (!is_new) return state->second;
    paths_.states.push_back({statement});
    const bool is_at_goal = goal_.kind == Goal::Kind::arrival
                                ? std::ranges::count(text_.source.heads_of_line(goal_.line), statement) != 0
                                : statement == SourceGraph::outside && evidence_.is_wanted(variables[kept].known);
    if (is_at_goal && next_needed(landmark) == landmarks_.size())
      paths_.ends[state->second] = goal_.kind == Goal::Kind::arrival ? Provenance() : variables[kept].provenance;
    if (statement != SourceGraph::outside) open_.push_back({state->second, landmark, std::move(variables)});
    return state->second;
  }

  /// A statement takes the landmarks that can be only its own. It may leave those that can be another's, or that belong
  /// to its next run.
  std::vector<std::size_t> ends_of_run(std::uint32_t statement, std::size_t first) const {
    constexpr std::size_t most_rounds_in_statement = 32;
    std::vector<std::size_t> ends;
    std::set<std::uint32_t> seen;
    for (std::size_t end = first;;) {
      std::size_t own = end;
      while (own < landmarks_.size() && landmarks_[own].is_optional && !landmarks_[own].may_belong_to(statement)) ++own;
      const bool can_go_on = own < landmarks_.size() && landmarks_[own].may_belong_to(statement);
      const bool may_run_again = can_go_on &&
                                 !seen.insert(evidence_.path.instructions[landmarks_[own].position]).second &&
                                 text_.reaches(statement, statement);
      const bool is_within_call = can_go_on && end != first && landmarks_[own].child != none &&
                                  landmarks_[own].child == landmarks_[end - 1].child;
      if (!can_go_on || may_run_again ||
          (!is_within_call && (landmarks_[own].is_optional || landmarks_[own].owners.size() > 1)))
        ends.push_back(end);
      if (!can_go_on || (may_run_again && ends.size() > most_rounds_in_statement)) return ends;
      end = own + 1;
    }
  }

  StatementRun run_of(std::uint32_t statement, std::size_t first, std::size_t end) const {
    StatementRun run{statement, {}, stretch_, stretch_, witnesses_ == Witnesses::nothing ? nullptr : &code_};
    for (std::size_t index = first; index < end; ++index) {
      if (landmarks_[index].may_belong_to(statement)) run.landmarks.push_back(&landmarks_[index]);
    }
    if (first != 0) run.between_landmarks.first = landmarks_[first - 1].position + 1;
    if (next_needed(end) < landmarks_.size()) run.between_landmarks.end = landmarks_[next_needed(end)].position;
    run.between_calls = evidence_.values.between_calls(run.between_landmarks);
    // Without the branches, the place of a statement on the path is too vague to read its variables at.
    if (witnesses_ != Witnesses::branches_and_calls) run.may_read_locations = false;
    return run;
  }

  const Subjects& subjects_of(std::uint32_t statement) {
    const auto [known, is_new] = subjects_.try_emplace(statement);
    if (is_new) known->second.add(text_.syntax_of(statement), text_.source[statement].tokens, false);
    return known->second;
  }

  /// Whether an earlier statement has tested what this one does, so that the compiler may have known the outcome. Two
  /// helpers that are given the same object seldom test the same of it, so that counts only where the values agree.
  bool may_repeat_test(std::uint32_t statement, bool is_guessed) {
    const Syntax* first = &text_.syntax_of(statement);
    while (passes_truth_on(*first) || (first->kind != Syntax::Kind::call && is_one_of(first->text, "! && ||")))
      first = &first->operands.front();
    Subjects own;
    own.add(is_guessed ? *first : text_.syntax_of(statement), text_.source[statement].tokens, false);
    const auto is_inlined_parameter = [&](const std::string& name) {
      const std::uint32_t variable = text_.variable_named(name, statement);
      return variable != none && text_.locals.variables[variable].is_parameter &&
             text_.code.unit().scopes[text_.scope].is_inlined();
    };
    const auto overlap = [](const auto& a, const auto& b) { return std::ranges::find_first_of(a, b) != a.end(); };
    for (std::uint32_t other = SourceGraph::header + 1; other < text_.source.size(); ++other) {
      if (!text_.reaches(other, statement) || !code_.has_branch(other)) continue;
      const Subjects& earlier = subjects_of(other);
      if (overlap(own.tested, earlier.tested) || overlap(own.tested, earlier.passed) ||
          overlap(own.passed, earlier.tested) || (!is_guessed && overlap(own.passed, earlier.passed)))
        return true;
    }
    return (!own.tested.empty() && std::ranges::all_of(own.tested, is_inlined_parameter)) ||
           (!is_guessed && text_.code.unit().scopes[text_.scope].is_inlined());
  }

  /// A statement runs the branches that it has, unless the compiler knew their outcome on this path and jumped past
  /// them.
  bool is_witnessed(const StatementRun& run, std::size_t first, std::size_t end, const StatementOutcome& outcome) {
    const Statement& statement = text_.source[run.statement];
    const Doubts& doubts = outcome.doubts;
    const bool is_tested = statement.decides() && code_.has_branch(run.statement);
    if (witnesses_ != Witnesses::branches_and_calls) return true;
    if (is_tested && doubts.tests_unread_memory) return false;
    const bool leaves_loop = statement.kind == Statement::Kind::loop_macro && outcome.next == statement.next.back();
    if (!doubts.skips_inlined_code && !(is_tested && (doubts.needs_test || leaves_loop) && run.landmarks.empty()))
      return true;
    bool was_passed_by = false;
    for (std::size_t index = first == 0 ? 0 : first - 1; index <= next_needed(end) && index < landmarks_.size();
         ++index) {
      const Landmark& near = landmarks_[index];
      const bool is_of_its_kind = !doubts.skips_inlined_code || near.child != none;
      if (near.owners.size() > 1 && near.may_belong_to(run.statement) && is_of_its_kind) return true;
      was_passed_by |= index != next_needed(end) && std::ranges::count(near.passed_by, run.statement) != 0;
    }
    return !was_passed_by && may_repeat_test(run.statement, doubts.is_guessed || !statement.decides());
  }

  void advance(const Open& state, std::size_t end) {
    const StatementRun run = run_of(paths_.states[state.number].statement, state.landmark, end);
    std::optional<std::size_t> branch;
    if (!run.landmarks.empty() && !run.landmarks.back()->is_call && run.landmarks.back()->owners.size() == 1)
      branch = run.landmarks.back()->position;
    for (StatementOutcome& outcome : run_statement(evidence_, text_, run, state.variables)) {
      if (!is_witnessed(run, state.landmark, end, outcome)) continue;
      const std::uint32_t next = enter(outcome.next, end, std::move(outcome.variables));
      paths_.states[state.number].left_by.push_back(count_of(paths_.transitions));
      paths_.states[next].entered_by.push_back(count_of(paths_.transitions));
      paths_.transitions.push_back({state.number, next, std::move(outcome.values), branch});
    }
  }

  CallEvidence& evidence_;
  ScopeText& text_;
  Stretch stretch_;
  Goal goal_;
  Witnesses witnesses_;
  Landmarks code_;
  std::vector<Landmark> landmarks_;
  FittingPaths paths_;
  std::vector<Open> open_;
  std::map<std::pair<std::uint32_t, std::size_t>, std::map<SourceVariables, std::uint32_t>> numbers_;
  std::map<std::uint32_t, Subjects> subjects_;
};

}  // namespace

FittingPaths find_fitting_paths(CallEvidence& evidence, ScopeText& text, Stretch stretch, SourceVariables parameters,
                                Goal goal, Witnesses witnesses) {
  return PathSearch(evidence, text, stretch, goal, witnesses).search(std::move(parameters));
}

}  // namespace probeline
