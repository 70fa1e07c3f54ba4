#include "statements/source_paths.h"

#include <algorithm>
#include <set>
#include <utility>

namespace probeline {

void SourcePaths::set_cost(std::uint32_t statement, unsigned cost) {
  if (std::exchange(costs_[statement], cost) == cost) return;
  std::erase_if(distances_, [&](const auto& from) { return from.second.contains(statement); });
}

const SourcePaths::Distances& SourcePaths::distances_from(std::uint32_t from) {
  const auto [known, is_new] = distances_.try_emplace(from);
  Distances& distances = known->second;
  std::set<std::pair<unsigned, std::uint32_t>> open;
  for (const std::uint32_t next : is_new ? source_[from].next : std::vector<std::uint32_t>()) open.emplace(0, next);
  while (!open.empty()) {
    const auto [distance, statement] = open.extract(open.begin()).value();
    if (!distances.emplace(statement, distance).second || statement == from ||
        distance + costs_[statement] > highest_cost)
      continue;
    for (const std::uint32_t next : source_[statement].next) open.emplace(distance + costs_[statement], next);
  }
  return distances;
}

unsigned SourcePaths::cost(std::uint32_t from, std::uint32_t to) {
  const Distances& distances = distances_from(from);
  const auto found = distances.find(to);
  return found == distances.end() ? SourcePath::impossible : found->second;
}

std::optional<std::vector<std::uint32_t>> SourcePaths::find_path(
    std::uint32_t from, std::uint32_t to, const std::function<bool(std::uint32_t, std::uint32_t)>& allows) const {
  std::map<std::uint32_t, std::uint32_t> reached_from;
  std::vector<std::uint32_t> open{from};
  for (std::size_t index = 0; index < open.size(); ++index) {
    for (const std::uint32_t next : source_[open[index]].next) {
      if (!allows(open[index], next) || !reached_from.emplace(next, open[index]).second) continue;
      open.push_back(next);
      if (next != to) continue;
      std::vector<std::uint32_t> path;
      for (std::uint32_t at = open[index]; at != from; at = reached_from[at]) path.insert(path.begin(), at);
      return path;
    }
  }
  return std::nullopt;
}

SourcePath SourcePaths::between(std::uint32_t from, std::uint32_t to) {
  SourcePath path{cost(from, to)};
  if (path.cost == SourcePath::impossible) return path;
  const Distances& distances = distances_from(from);
  const auto is_cheapest = [&](std::uint32_t a, std::uint32_t b) {
    const auto before = distances.find(a);
    const auto after = distances.find(b);
    return after != distances.end() &&
           (a == from || (before != distances.end() && a != to && after->second == before->second + costs_[a]));
  };
  std::set<std::uint32_t> passed;
  for (std::vector<std::uint32_t> open{to}; !open.empty();) {
    const std::uint32_t statement = open.back();
    open.pop_back();
    for (const std::uint32_t previous : source_[statement].previous) {
      if (previous != from && is_cheapest(previous, statement) && passed.insert(previous).second)
        open.push_back(previous);
    }
  }
  const auto is_on_a_path = [&](std::uint32_t a, std::uint32_t b) {
    return (b == to || passed.contains(b)) && is_cheapest(a, b);
  };
  for (const std::uint32_t statement : find_path(from, to, is_on_a_path).value_or(std::vector<std::uint32_t>())) {
    const auto avoids_it = [&](std::uint32_t a, std::uint32_t b) { return b != statement && is_on_a_path(a, b); };
    const auto stays_inside = [&](std::uint32_t a, std::uint32_t b) { return b != to && is_on_a_path(a, b); };
    if (find_path(from, to, avoids_it) || find_path(statement, statement, stays_inside)) continue;
    path.sure.push_back(statement);
  }
  for (const std::uint32_t statement : path.sure) passed.erase(statement);
  path.maybe.assign(passed.begin(), passed.end());
  return path;
}

std::vector<std::uint32_t> SourcePaths::free_neighbours(std::uint32_t statement, bool is_forward) const {
  std::vector<std::uint32_t> found{statement};
  for (std::size_t index = 0; index < found.size(); ++index) {
    for (const std::uint32_t other : is_forward ? source_[found[index]].next : source_[found[index]].previous) {
      if (costs_[other] == 0 && std::ranges::count(found, other) == 0) found.push_back(other);
    }
  }
  found.erase(found.begin());
  return found;
}

}  // namespace probeline
