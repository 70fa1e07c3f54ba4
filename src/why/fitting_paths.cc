#include "why/fitting_paths.h"

#include <algorithm>

#include "base/text.h"
#include "c/expressions.h"

namespace probeline {
namespace {

constexpr std::size_t most_states = 20000;
/// At one statement and landmark. More come from a loop that has no branch left, or from many small choices.
constexpr std::size_t most_distinct_states = 24;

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
      evidence_.is_exhausted |= paths_.states.size() > most_states;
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

  std::uint32_t enter(std::uint32_t statement, std::size_t landmark, SourceVariables variables) {
    auto& known = numbers_[{statement, landmark}];
    const std::uint32_t kept = goal_.kind == Goal::Kind::store ? stored_variable : result_variable;
    std::erase_if(variables, [&](const auto& variable) {
      const auto& [number, value] = variable;
      if (number >= stored_variable || statement == SourceGraph::outside) return number != kept;
      return !text_.is_used_from(statement, number) || value == SourceValue();
    });
    for (auto& [number, value] : variables) {
      if (known.size() >= most_distinct_states && !evidence_.is_wanted(value.known))
        value = {.is_unwanted = value.is_unwanted || value.known.number(32), .is_foreseeable = true};
    }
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
      if (!can_go_on || landmarks_[own].is_optional || landmarks_[own].owners.size() > 1 || may_run_again)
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

  /// Whether an earlier statement tests what this one does, so that its outcome may have been known.
  bool may_repeat_test(std::uint32_t statement) {
    const auto [known, is_new] = repeats_test_.try_emplace(statement);
    const SourceGraph& source = text_.source;
    const std::vector<std::string> own = is_new ? objects_in(source[statement].tokens) : std::vector<std::string>();
    for (const std::string& object : own) {
      const std::uint32_t variable = text_.variable_named(before_any(object, "-.["), statement);
      known->second |= variable != none && text_.locals.variables[variable].is_parameter &&
                       text_.code.unit().scopes[text_.scope].is_inlined();
      for (std::uint32_t other = SourceGraph::header + 1; variable != none && other < source.size(); ++other)
        known->second |=
            text_.reaches(other, statement) && std::ranges::count(objects_in(source[other].tokens), object) != 0;
    }
    return known->second;
  }

  /// A test that has a branch runs it, unless the compiler knew the outcome on this path and jumped past it.
  bool is_witnessed(const StatementRun& run, std::size_t first, std::size_t end, const StatementOutcome& outcome) {
    const Statement::Kind kind = text_.source[run.statement].kind;
    if (witnesses_ != Witnesses::branches_and_calls || !code_.has_branch(run.statement) || outcome.is_foreseeable ||
        (kind != Statement::Kind::condition && kind != Statement::Kind::selector) || !run.landmarks.empty())
      return true;
    const auto is_shared = [&](std::size_t landmark) {
      return landmark < landmarks_.size() && landmarks_[landmark].owners.size() > 1 &&
             landmarks_[landmark].may_belong_to(run.statement);
    };
    if (is_shared(first - 1) || is_shared(next_needed(end))) return true;
    const bool was_passed_by = first != 0 && std::ranges::count(landmarks_[first - 1].passed_by, run.statement) != 0;
    return !was_passed_by && may_repeat_test(run.statement);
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
  std::map<std::uint32_t, bool> repeats_test_;
};

}  // namespace

FittingPaths find_fitting_paths(CallEvidence& evidence, ScopeText& text, Stretch stretch, SourceVariables parameters,
                                Goal goal, Witnesses witnesses) {
  return PathSearch(evidence, text, stretch, goal, witnesses).search(std::move(parameters));
}

}  // namespace probeline
