#include "statements/line_counts.h"

#include <algorithm>

namespace probeline {
namespace {

Count count_runs(const RunsWith& statement, const EdgeCount& count) {
  if (std::ranges::any_of(statement.doubtful, [&](const PlacedEdge& edge) { return count(edge) != 0U; }))
    return std::nullopt;
  std::uint64_t sum = 0;
  for (const PlacedEdge& edge : statement.sure) {
    const Count part = count(edge);
    if (!part) return std::nullopt;
    sum += *part;
  }
  return sum;
}

}  // namespace

void doubt_broken_flow(const SourceGraph& source, std::vector<Count>& counts) {
  const std::vector<Count> measured = counts;
  for (std::uint32_t index = SourceGraph::header; index < source.size(); ++index) {
    for (const auto side : {&Statement::next, &Statement::previous}) {
      Count sum = 0;
      for (const std::uint32_t other : source[index].*side)
        sum = sum && measured[other] && other != SourceGraph::outside ? Count(*sum + *measured[other]) : std::nullopt;
      if (!sum || measured[index].value_or(0) <= *sum) continue;
      // Nothing led to it, so it may be the one that is wrong.
      if (*sum == 0 && side == &Statement::previous) counts[index].reset();
      for (std::vector<std::uint32_t> open = source[index].*side; !open.empty();) {
        const std::uint32_t other = open.back();
        open.pop_back();
        if (other == SourceGraph::outside || counts[other] != 0U) continue;
        counts[other].reset();
        std::ranges::copy(source[other].*side, std::back_inserter(open));
      }
    }
  }
}

std::map<std::uint32_t, Count> count_lines(const SourceFunction& function, const EdgeCount& count) {
  std::map<std::uint32_t, Count> lines;
  if (const SourceGraph* source = function.source) {
    std::vector<Count> counts;
    for (const RunsWith& statement : function.statements) counts.push_back(count_runs(statement, count));
    doubt_broken_flow(*source, counts);
    for (std::uint32_t line = source->first_line(); line <= source->last_line(); ++line) {
      for (const std::uint32_t head : source->heads_of_line(line)) {
        Count& most = lines.try_emplace(line, 0).first->second;
        most = most && counts[head] ? std::max(most, counts[head]) : std::nullopt;
      }
    }
  }
  for (const auto& [line, rows] : function.rows) {
    Count& sum = lines.try_emplace(line, 0).first->second;
    const Count more = count_runs(rows, count);
    sum = sum && more ? Count(*sum + *more) : std::nullopt;
  }
  return lines;
}

}  // namespace probeline
