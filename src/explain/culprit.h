// From the instruction that failed to the value that was bad, and up the stack to where that came from.
#pragma once

#include <deque>

#include "explain/crash_frame.h"

namespace probeline {

struct CrashStack {
  MappedFunctions& functions;
  std::vector<CrashFrame> frames;
  std::size_t known = 0;  ///< How many of the first follow each other, without one between that was not found.
};

/// After a jump to nowhere: if the first frame's call is a direct one, puts the one tail call before it that can have
/// made the jump.
void add_stray_tail_call(CrashStack& stack);

/// Gives each caller the registers that its callees prove, and puts in the frames that have left by a tail call.
void unwind_registers(CrashStack& stack);

/// The first frame's instruction has read, written, called or divided. Fills in the access and the culprit.
void find_culprit(const LoggedReport& report, CrashStack& stack, Explanation& explanation);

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
