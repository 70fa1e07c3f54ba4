#include "resolve/line_scopes.h"

namespace probeline {

std::uint64_t distance_to(const Unit& unit, std::uint32_t scope, LinkAddress address) {
  const auto apart = [&](LinkAddress other) { return std::max(address, other) - std::min(address, other); };
  std::uint64_t distance = unit.scopes[scope].has_entry ? apart(unit.scopes[scope].entry) : UINT64_MAX;
  for (const Range& range : unit.ranges_of(scope)) {
    distance = std::min(distance, range.holds(address) ? 0 : std::min(apart(range.low), apart(range.high)));
  }
  return distance;
}

std::uint32_t scope_of_row(const Unit& unit, std::uint32_t real, const Row& row, std::uint32_t function) {
  // Better candidates compare lower. Views order the instances that start at the row's own address: the row belongs to
  // the last that was entered before it, and never to one that is entered after it, as the second of two calls is.
  enum Standing { entered_here, holds_address, elsewhere, entered_later };
  using Rank = std::tuple<Standing, std::uint64_t, std::uint32_t>;
  std::optional<std::pair<Rank, std::uint32_t>> best;
  for (std::uint32_t index = real; index < unit.scopes[real].end; ++index) {
    const Scope& scope = unit.scopes[index];
    if ((function != none && scope.function != function) || !unit.function_of(index).owns(row.source())) continue;
    const std::uint32_t inner_first = ~index;
    Rank rank{holds_address, 0, inner_first};
    if (scope.is_inlined() && scope.has_entry && scope.entry == row.address) {
      rank = scope.entry_view <= row.view ? Rank{entered_here, row.view - scope.entry_view, inner_first}
                                          : Rank{entered_later, 0, index};
    } else if (!unit.holds(index, row.address)) {
      rank = {elsewhere, distance_to(unit, index, row.address), inner_first};
    }
    if (!best || rank < best->first) best = {rank, index};
  }
  return best ? best->second : none;
}

std::vector<LineStart> line_starts(const Unit& unit, Range range, std::uint32_t function, const LineTest& passes) {
  const auto is_wanted = [&](SourceLine source) {
    return source.line != 0 && (function == none || unit.functions[function].owns(source)) && passes(source);
  };
  std::vector<LineStart> starts;
  for (const Row& row : unit.rows_in(range)) {
    if (row.is_statement == 0 || !is_wanted(row.source())) continue;
    const std::uint32_t real = unit.real_function_at(row.address);
    std::uint32_t scope = real == none ? none : scope_of_row(unit, real, row, function);
    if (scope == none && function != none) continue;
    if (scope == none && real != none) scope = unit.innermost_at(real, row.address);
    starts.push_back({row.address, row.source(), scope, row.view});
  }
  for (const Scope& scope : unit.scopes) {
    if (!scope.is_inlined() || !scope.has_entry || scope.is_piece || !range.holds(scope.entry) ||
        !is_wanted(scope.call))
      continue;
    if (function == none || unit.scopes[scope.parent].function == function) {
      starts.push_back({scope.entry, scope.call, scope.parent, scope.entry_view});
    }
  }
  return starts;
}

}  // namespace probeline
