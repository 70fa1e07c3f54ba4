// A set of paths through the source, kept as the graph of their edges.
#pragma once

#include <array>
#include <functional>

#include "statements/evidence.h"

namespace probeline {

class SourcePaths {
 public:
  /// The nodes before the first statement that is entered and after the last. An edge from one to the other is the path
  /// that stays in the statement where it started.
  static constexpr std::uint32_t start = none - 1, end = none;
  /// No path is believed that needs more tests to have been skipped.
  static constexpr unsigned most_skips = 4;
  static constexpr unsigned impossible = most_skips + 1;

  using Step = std::pair<std::uint32_t, std::uint32_t>;

  SourcePaths() = default;
  SourcePaths(std::vector<Step> steps, unsigned skips);

  bool empty() const { return steps_.empty(); }
  bool is_one_path() const { return std::ranges::adjacent_find(steps_, {}, &Step::first) == steps_.end(); }
  unsigned skips() const { return skips_; }
  const std::vector<Step>& steps() const { return steps_; }

  /// The statements on any path.
  Statements statements() const;
  bool passes(std::uint32_t statement) const;
  /// The statements that all paths pass exactly once, in order.
  Statements sure() const;

  /// Each of these gives a subset.
  SourcePaths through(std::uint32_t statement) const;
  SourcePaths starting_towards(std::uint32_t statement) const;
  SourcePaths without(const std::function<bool(Step)>& is_excluded) const;

  void add(const SourcePaths& other);
  /// Adds the paths that follow one of `first` and then one of `second`.
  void add(const SourcePaths& first, const SourcePaths& second);

 private:
  /// Sorted. It has `from` only if that is on a cycle.
  Statements reached(std::uint32_t from, bool is_forward, std::uint32_t avoided = start) const;

  std::vector<Step> steps_;  ///< Sorted.
  unsigned skips_ = impossible;
};

/// Finds the paths from one statement that need the fewest skips. It searches only as far as it is asked to.
class SourcePathSearch {
 public:
  /// `skips` has what it takes to pass each statement. `work` grows by the steps of the search.
  SourcePathSearch(const SourceGraph& source, std::uint32_t from, std::vector<std::uint8_t> skips, std::size_t& work);

  /// Over at least one edge, to the nearest of some statements.
  unsigned skips_to(const Statements& targets);
  SourcePaths paths_to(const Statements& targets, unsigned skips_to_leave, unsigned skips_to_stay);

 private:
  void reach(std::uint32_t statement, unsigned skips);

  const SourceGraph& source_;
  std::uint32_t from_;
  std::vector<std::uint8_t> skips_, skips_before_;
  std::array<Statements, SourcePaths::impossible> open_;  ///< By the skips before them.
  unsigned settled_ = 0;                                  ///< All statements with fewer skips before them are known.
  std::size_t& work_;
};

}  // namespace probeline
