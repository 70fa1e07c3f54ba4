#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace probeline {

/// Gives each key with its index, ascending; equals keep their order. It makes one pass for each 11 bits in which the
/// keys differ, which for the addresses of one image is three.
template <class Items, class KeyOf>
std::vector<std::pair<std::uint64_t, std::uint32_t>> ascending_order(const Items& items, KeyOf key_of) {
  constexpr unsigned bits = 11;
  constexpr std::uint64_t mask = (1U << bits) - 1;
  std::vector<std::pair<std::uint64_t, std::uint32_t>> order;
  order.reserve(items.size());
  std::uint64_t differing = 0;
  for (const auto& item : items) {
    order.emplace_back(key_of(item), static_cast<std::uint32_t>(order.size()));
    differing |= order.back().first ^ order.front().first;
  }
  auto placed = order;
  for (unsigned shift = 0; shift < 64; shift += bits) {
    if ((differing >> shift & mask) == 0) continue;
    std::array<std::uint32_t, mask + 2> starts{};
    for (const auto& [key, index] : order) ++starts[(key >> shift & mask) + 1];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (const auto& entry : order) placed[starts[entry.first >> shift & mask]++] = entry;
    order.swap(placed);
  }
  return order;
}

}  // namespace probeline
