#include "symbolize/address_batch.h"

#include "base/parallel.h"
#include "base/radix_sort.h"
#include "base/report.h"

namespace probeline {

void locate_all(OpenImage& image, std::span<const LinkAddress> addresses,
                const std::function<void(std::size_t, Result<Position>)>& take) {
  constexpr std::size_t few_units = 64;
  using Question = std::pair<std::uint64_t, std::uint32_t>;
  const auto answer = [&](const Question& question, const Result<Unit::Shared>& unit) {
    const auto [address, number] = question;
    auto position = unit ? image.locate_in(*unit, {address}) : std::nullopt;
    if (position) return take(number, std::move(*position));
    take(number, unit ? image.no_function_at({address}) : fail(unit.error()));
  };

  // In the order of addresses, every table is walked once from front to back.
  std::map<std::uint64_t, std::vector<Question>> by_unit;
  const std::vector<Question> sorted = ascending_order(addresses, [](LinkAddress address) { return address.value; });
  for (auto question = sorted.begin(); question != sorted.end();) {
    const auto offset = image.unit_offset_for({question->first});
    // A function that starts in the padding at the end of another unit's range belongs to its own unit.
    const LinkAddress end = offset ? (*image.dwarf())->end_of_range({question->first}) : LinkAddress();
    const auto next = std::find_if(question + 1, sorted.end(), [&](const Question& later) {
      return later.first + longest_entry_padding >= end.value;
    });
    if (offset) by_unit[*offset].insert(by_unit[*offset].end(), question, next);
    if (!offset) answer(*question, nullptr);
    question = next;
  }
  if (by_unit.empty()) return;

  DebugInfo& debug = **image.dwarf();
  const auto answer_unit = [&](std::uint64_t offset, const Result<Unit::Shared>& unit) {
    if (const auto found = by_unit.find(offset); found != by_unit.end()) {
      for (const Question& question : std::exchange(found->second, {})) answer(question, unit);
    }
  };
  const bool is_large = by_unit.size() > few_units && !debug.has_stored_units();
  if (is_large && image.cache.enabled() && by_unit.size() > debug.unit_count() / 4)
    static_cast<void>(debug.store_units([&](Unit::Shared unit) { answer_unit(unit->offset, unit); }));

  std::vector<std::uint64_t> left;
  for (const auto& [offset, questions] : by_unit) {
    if (!questions.empty()) left.push_back(offset);
  }
  parallel_for(
      left.size(),
      [&](std::size_t index) {
        answer_unit(left[index], is_large ? debug.read_unit(left[index]) : debug.unit(left[index]));
      },
      [&](std::size_t done) { progress(image.options(), "Reading line tables", done, left.size()); });
}

}  // namespace probeline
