// Keeps the clues that agree with the source's control flow, and says what lies between them.
#pragma once

#include <set>

#include "statements/clue_graph.h"
#include "statements/source_paths.h"

namespace probeline {

class Alignment {
 public:
  Alignment(const FlowGraph& flow, const SourceGraph& source, const Clues& clues);

  const ClueGraph& clues() const { return graph_; }
  /// What the source passes from one clue to the next, with the statement of that one unless it was in it already.
  SourcePath between(std::uint32_t from, std::uint32_t to);
  /// What may run behind a clue, where the code ends without another.
  std::vector<std::uint32_t> behind_last(std::uint32_t clue) const;

 private:
  using Ids = ClueGraph::Ids;

  struct Repair {
    Ids dropped;
    unsigned weight = UINT32_MAX;  ///< Of the clues, and of what has to be passed unseen without them.
  };

  bool is_table(std::uint32_t clue) const;
  void excuse_calls(std::vector<bool> excused);
  bool is_suspect(std::uint32_t from, std::uint32_t to);
  void drop_one_side(std::uint32_t from, std::uint32_t to);
  void keep(std::uint32_t clue, bool is_kept);
  void update_cost(std::uint32_t statement);
  bool stays_in(std::uint32_t statement, std::uint32_t from, std::uint32_t to);
  unsigned cost(std::uint32_t from, std::uint32_t to);
  unsigned highest_cost(const Ids& from, const Ids& to);
  SourcePath unexplained(std::uint32_t from, std::uint32_t to) const;

  void split_rows_at(std::uint32_t instruction);
  bool is_shared_return(std::uint32_t marker) const;
  Repair clues_to_drop(std::uint32_t first, bool is_forward);
  void drop_contradictions();
  bool fits(std::uint32_t clue);
  void add_instructions(std::uint32_t first_instruction, std::uint32_t end_instruction);

  const FlowGraph& flow_;
  const SourceGraph& source_;
  const Clues& given_;
  ClueGraph graph_;
  SourcePaths paths_;
  std::set<std::pair<std::uint32_t, bool>> is_hopeless_;  ///< Where `clues_to_drop` has failed.
  /// By statement.
  std::vector<unsigned> kept_clues_, kept_calls_;
  std::vector<bool> has_lost_a_call_;
};

}  // namespace probeline
