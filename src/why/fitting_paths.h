// All the paths through a function's source that agree with one path through its code: with the values that it shows,
// with its calls, and with its branches. Nothing is weighed. A path either fits or it does not.
#pragma once

#include "why/interpreter.h"

namespace probeline {

/// What has to be explained.
struct Goal {
  enum class Kind { result, store, arrival };
  Kind kind = Kind::result;
  std::uint32_t line = 0;  ///< Of an arrival, at the stretch's end.
};

/// Paths that come to a statement in the same state go on as one.
struct FittingPaths {
  struct Transition {
    std::uint32_t from, to;  ///< States. The first is the entry.
    StatementValues values;
    std::optional<std::size_t> branch;  ///< The position of the last one that is the statement's and no other's.
  };
  struct State {
    std::uint32_t statement;
    std::vector<std::uint32_t> entered_by, left_by;  ///< Transitions.
  };

  std::vector<State> states;
  std::vector<Transition> transitions;
  /// The states that meet the goal, and where each has the wanted value from.
  std::map<std::uint32_t, Provenance> ends;

  std::uint32_t statement_of(std::uint32_t transition) const { return states[transitions[transition].from].statement; }
  std::uint32_t successor_of(std::uint32_t transition) const { return states[transitions[transition].to].statement; }
};

FittingPaths find_fitting_paths(CallEvidence& evidence, ScopeText& text, Stretch stretch, SourceVariables parameters,
                                Goal goal, Witnesses witnesses);

}  // namespace probeline
