// Explains each transition of the code by paths through the source.
//
// A statement with an anchor is not passed unseen, unless jump threading skipped it. So the explanations of a
// transition are the paths between its anchors that need the fewest skips, usually none. An anchor that no path
// explains is dropped. Witnesses then narrow the explanations, but only as long as each outcome of each test keeps one.
#pragma once

#include "statements/source_paths.h"
#include "statements/transitions.h"

namespace probeline {

struct TransitionStatements {
  Edge first, last;  ///< Those of the transition.
  Statements sure;   ///< In the order that they run.
  Statements maybe;
};

struct Alignment {
  /// A transition has one for each statement that its anchor can stand for.
  std::vector<TransitionStatements> explanations;
  /// For each statement, how many skips it takes to pass it without any anchor.
  std::vector<std::uint8_t> skips;
};

/// Nothing if that takes too much work, or if the code does not fit the source at all.
std::optional<Alignment> align(const FlowGraph& flow, const SourceGraph& source, const Evidence& evidence);

}  // namespace probeline
