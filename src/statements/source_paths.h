// The cheapest explanation of how the source got from one statement to another without leaving a clue.
#pragma once

#include <map>

#include "c/source_graph.h"

namespace probeline {

struct SourcePath {
  static constexpr unsigned impossible = 100;

  unsigned cost = impossible;
  /// Both leave out the two ends.
  std::vector<std::uint32_t> sure;   ///< On every path of that cost, in order.
  std::vector<std::uint32_t> maybe;  ///< On some, or in a loop on them.
};

class SourcePaths {
 public:
  /// Beyond this, a path explains nothing.
  static constexpr unsigned highest_cost = 9;

  explicit SourcePaths(const SourceGraph& source) : source_(source), costs_(source.size()) {}

  /// What passing a statement unseen costs. It starts at 0.
  void set_cost(std::uint32_t statement, unsigned cost);

  /// Over at least one edge, also from a statement to itself.
  unsigned cost(std::uint32_t from, std::uint32_t to);
  SourcePath between(std::uint32_t from, std::uint32_t to);
  /// What follows or precedes a statement at no cost.
  std::vector<std::uint32_t> free_neighbours(std::uint32_t statement, bool is_forward) const;

 private:
  using Distances = std::map<std::uint32_t, unsigned>;

  const Distances& distances_from(std::uint32_t from);
  /// A path within `allowed`, without its ends.
  std::optional<std::vector<std::uint32_t>> find_path(
      std::uint32_t from, std::uint32_t to, const std::function<bool(std::uint32_t, std::uint32_t)>& allows) const;

  const SourceGraph& source_;
  std::vector<unsigned> costs_;
  std::map<std::uint32_t, Distances> distances_;
};

}  // namespace probeline
