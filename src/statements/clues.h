// What a function's instructions say of where its source has got to. A clue may be false: compilers merge, move and
// mislabel code.
#pragma once

#include <vector>

#include "base/flat_array.h"

namespace probeline {

struct Clue {
  /// From the weakest to the strongest.
  enum class Kind {
    instruction,  ///< Any that has a line. The scheduler may have moved it far.
    marker,       ///< GCC's row for the start of a statement, which keeps its place in the control flow.
    decision,
    call,
    boundary,  ///< The function's entry.
  };

  Kind kind = Kind::instruction;
  std::uint32_t instruction = 0;
  /// It is in one of these. If there are none, the function goes on in a piece that was split off it.
  std::vector<std::uint32_t> statements;
  std::uint32_t callee_scope = none;  ///< The inlined call that it is part of.

  /// Else it comes before its instruction.
  bool is_its_instruction() const { return kind == Kind::decision || kind == Kind::call; }
};

struct Clues {
  std::vector<Clue> clues;  ///< By instruction, and then in the order of their rows.
  /// By statement: it would have left a clue, if it were in this copy of the function at all.
  std::vector<bool> is_visible;
  std::vector<std::uint32_t> first_instructions;  ///< Of an inlined copy: its entry, and the start of each range.
  bool has_pieces = false;
};

}  // namespace probeline
