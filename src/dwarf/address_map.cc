#include "dwarf/address_map.h"

#include <set>

#include "dwarf/unit_reader.h"

namespace probeline {

AddressMap AddressMap::from_entries(const DwarfFile& file, std::vector<Entry> entries) {
  std::erase_if(entries, [&](const Entry& entry) { return entry.range.empty() || !file.is_code(entry.range.low); });
  std::ranges::sort(entries, {}, [](const Entry& entry) { return std::pair(entry.range.low, entry.unit); });
  // Every unit that had a copy of a C++ inline function may claim the one that was kept, which is the first unit's.
  LinkAddress covered;
  for (Entry& entry : entries) {
    entry.range.low = std::max(entry.range.low, covered);
    covered = std::max(covered, entry.range.high);
  }
  std::erase_if(entries, [](const Entry& entry) { return entry.range.empty(); });
  AddressMap map;
  map.entries_ = FlatArray(std::move(entries));
  return map;
}

AddressMap AddressMap::from_aranges(const DwarfFile& file) {
  std::vector<Entry> entries;
  for (std::uint64_t start = 0; start < file.aranges.size();) {
    Cursor cursor(file.aranges.all(), start);
    const std::uint8_t offset_size = enter_table(cursor);
    cursor.u16();
    const std::uint64_t unit = cursor.number(offset_size);
    const bool is_plain = cursor.u8() == 8 && cursor.u8() == 0;  // 64-bit addresses without segments.
    cursor.skip((start - cursor.offset()) % 16);
    if (cursor.failed() || !is_plain) break;
    start = cursor.offset() + cursor.remaining();
    while (!cursor.at_end()) {
      const LinkAddress low{cursor.u64()};
      entries.push_back({{low, low + cursor.u64()}, unit});
    }
  }
  return from_entries(file, std::move(entries));
}

AddressMap AddressMap::from_other_units(const DwarfFile& file, const AddressMap& listed) {
  std::set<std::uint64_t> listed_units;
  for (const Entry& entry : listed.entries_) listed_units.insert(entry.unit);
  std::vector<Entry> entries;
  for (const std::uint64_t offset : file.unit_offsets()) {
    if (listed_units.contains(offset)) continue;
    const auto unit = UnitReader::open(file, offset, UnitReader::Extent::root_only);
    if (!unit) continue;
    for (const Range& range : unit->unit_ranges()) entries.push_back({range, offset});
  }
  return from_entries(file, std::move(entries));
}

const AddressMap::Entry* AddressMap::entry_at(LinkAddress address) const {
  const Entry* above =
      std::ranges::upper_bound(entries_, address, {}, [](const Entry& entry) { return entry.range.low; });
  return above != entries_.begin() && above[-1].range.holds(address) ? above - 1 : nullptr;
}

std::optional<std::uint64_t> AddressMap::unit_at(LinkAddress address) const {
  const Entry* entry = entry_at(address);
  return entry == nullptr ? std::nullopt : std::optional(entry->unit);
}

LinkAddress AddressMap::end_of_range(LinkAddress address) const {
  const Entry* entry = entry_at(address);
  return entry == nullptr ? LinkAddress() : entry->range.high;
}

}  // namespace probeline
