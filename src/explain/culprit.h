// From the instruction that failed to the value that was bad, and up the stack to where that came from.
#pragma once

#include "explain/crash_stack.h"

namespace probeline {

/// The first frame's instruction has read, written, called or divided. Fills in the access and the culprit.
void find_culprit(const LoggedReport& report, CrashStack& stack, Explanation& explanation);

/// A helper such as `kfree` fails on what it has made of its argument. If the argument in that register of a frame's
/// call is plainly bad itself, it becomes the culprit.
void name_bad_argument(const LoggedReport& report, CrashStack& stack, std::size_t frame, unsigned holder,
                       Explanation& explanation);

/// Of an expression, by the statement that its scope has got to; 0 without the source.
unsigned unspelled_words(const CExpression& expression, const CrashFrame& frame);

/// Puts first the names that a statement spells.
template <class Named>
void prefer_spelled(std::vector<Named>& names, const CrashFrame& frame) {
  constexpr unsigned cost_of_unspelled_word = 10;
  for (Named& name : names) name.cost += cost_of_unspelled_word * unspelled_words(name, frame);
  std::ranges::stable_sort(names, {}, &Named::cost);
}

}  // namespace probeline
