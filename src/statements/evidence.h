// What the instructions of one copy of a function say about its statements. Any of it may be false, since compilers
// merge, move and mislabel code.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "c/source_graph.h"

namespace probeline {

class MappedFunction;

/// Statements, by their place in a `SourceGraph`.
using Statements = std::vector<std::uint32_t>;

inline bool has(const Statements& statements, std::uint32_t one) { return std::ranges::count(statements, one) != 0; }

/// A branch, call or trap with a line. These run in the order of the source, which other instructions need not.
struct StatementAnchor {
  /// The statement that the line table names, and those whose code may have been merged with it.
  Statements statements;
  /// These may compile to the same instruction too. They count if the others are far-fetched.
  Statements lookalikes;
  std::uint32_t callee_scope = none;  ///< The inlined call that it is part of.
  bool is_named_call = false;         ///< The statement names this callee, so it cannot run without the call.
  bool enters_piece = false;          ///< The function goes on in a split-off piece, with one of the statements.
};

/// Any other sign of a statement.
struct Witness {
  enum class Kind {
    instruction,
    select,  ///< A conditional move or the like, which may stand for a test. It has no statement.
    marker,  ///< GCC's row for the start of a statement, which keeps its place in the control flow.
  };

  Kind kind;
  std::uint32_t statement;
};

struct Evidence {
  /// Both are by instruction.
  std::map<std::uint32_t, StatementAnchor> anchors;
  std::multimap<std::uint32_t, Witness> witnesses;

  /// The statement at the real function's entry: the header, the first of a piece, or `outside` for an inlined copy.
  std::uint32_t first = SourceGraph::header;
  /// These call a function or are in another piece, so they would show if they were in this copy.
  Statements absent;
  /// These have the same load or store twice, or one of a vector, as in a loop that does several rounds at once.
  Statements repeated;
  Statements storing;             ///< These store outside the frame.
  bool has_marked_entry = false;  ///< GCC has marked where an inlined copy starts.
  bool has_markers = false;
  bool has_pieces = false;
  bool can_reenter = false;  ///< It is inlined or recursive, so a loop of the code may start it again.
};

/// Nothing if the code is not of that text at all, as with the wrappers that a macro defines beside a function.
std::optional<Evidence> find_evidence(MappedFunction& function, std::uint32_t scope, const SourceGraph& source);

}  // namespace probeline
