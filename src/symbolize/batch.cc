#include "symbolize/batch.h"

#include "base/parallel.h"
#include "base/report.h"

namespace probeline {

void locate_all(OpenImage& image, std::span<const LinkAddress> addresses,
                const std::function<void(std::size_t, Result<Position>)>& take) {
  constexpr std::size_t few_units = 64;
  const auto answer = [&](std::size_t number, const Result<Unit::Shared>& unit) {
    auto position = unit ? image.locate_in(*unit, addresses[number]) : std::nullopt;
    if (position) return take(number, std::move(*position));
    take(number, unit ? image.no_function_at(addresses[number]) : fail(unit.error()));
  };
  // In the order of addresses, every table is walked once from front to back.
  std::vector<std::pair<LinkAddress, std::size_t>> sorted;
  for (const LinkAddress address : addresses) sorted.emplace_back(address, sorted.size());
  std::ranges::sort(sorted);
  std::map<std::uint64_t, std::vector<std::size_t>> by_unit;
  for (const auto& [address, number] : sorted) {
    if (const auto offset = image.unit_offset_for(address)) {
      by_unit[*offset].push_back(number);
    } else {
      answer(number, nullptr);
    }
  }
  if (by_unit.empty()) return;

  DebugInfo& debug = **image.dwarf();
  const auto answer_unit = [&](std::uint64_t offset, const Result<Unit::Shared>& unit) {
    if (const auto found = by_unit.find(offset); found != by_unit.end()) {
      for (const std::size_t number : std::exchange(found->second, {})) answer(number, unit);
    }
  };
  const bool is_large = by_unit.size() > few_units && !debug.has_stored_units();
  if (is_large && image.cache.enabled() && by_unit.size() > debug.unit_count() / 4)
    static_cast<void>(debug.store_units([&](Unit::Shared unit) { answer_unit(unit->offset, unit); }));

  std::vector<std::uint64_t> left;
  for (const auto& [offset, numbers] : by_unit) {
    if (!numbers.empty()) left.push_back(offset);
  }
  parallel_for(
      left.size(),
      [&](std::size_t index) {
        answer_unit(left[index], is_large ? debug.read_unit(left[index]) : debug.unit(left[index]));
      },
      [&](std::size_t done) { progress(image.options(), "Reading line tables", done, left.size()); });
}

}  // namespace probeline
