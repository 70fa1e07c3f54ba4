#include "dwarf/name_index.h"

#include <bit>

#include "base/parallel.h"
#include "base/report.h"

namespace probeline {
namespace {

struct UnitNames {
  std::vector<std::uint64_t> hashes;
  std::vector<char> pool;  ///< Copied, since a .dwo file is closed after its scan.
  Result<void> status;
};

/// A set of hashes in one array; std::unordered_set would take as long as the scan of a kernel does.
class HashSet {
 public:
  explicit HashSet(std::size_t most) : slots_(std::bit_ceil(most + most / 4 + 2)) {}

  bool insert(std::uint64_t hash) {
    hash |= std::uint64_t{1} << 63;  // 0 is an empty slot.
    std::size_t at = hash & (slots_.size() - 1);
    while (slots_[at] != 0 && slots_[at] != hash) at = (at + 1) & (slots_.size() - 1);
    return std::exchange(slots_[at], hash) == 0;
  }

 private:
  std::vector<std::uint64_t> slots_;
};

}  // namespace

NameIndex NameIndex::build(const DwarfFile& file, Scan scan, const Options& options, std::optional<Error>& problem) {
  const std::vector<std::uint64_t>& offsets = file.unit_offsets();
  std::vector<UnitNames> units(offsets.size());
  parallel_for(
      offsets.size(),
      [&](std::size_t number) {
        UnitNames& unit = units[number];
        unit.status = scan(file, offsets[number], [&](std::string_view name) {
          if (name.empty()) return;
          unit.hashes.push_back(hash_bytes(as_bytes(name)));
          add_to_pool(unit.pool, name);
        });
      },
      [&](std::size_t done) { progress(options, "Indexing names", done, offsets.size()); });

  std::size_t total = 0;
  for (const UnitNames& unit : units) total += unit.hashes.size();
  HashSet seen(total);
  std::vector<char> names;
  std::vector<HashIndex::Entry> entries;
  entries.reserve(total);
  for (std::uint32_t number = 0; const UnitNames& unit : units) {
    if (!unit.status && !problem) problem = unit.status.error();
    const char* next_name = unit.pool.data();
    for (const std::uint64_t hash : unit.hashes) {
      const std::string_view name(next_name);
      next_name += name.size() + 1;
      entries.push_back({static_cast<std::uint32_t>(hash), number});
      if (seen.insert(hash)) add_to_pool(names, name);
    }
    ++number;
  }
  NameIndex index;
  index.unit_offsets_ = FlatArray(offsets);
  index.names_ = FlatArray(std::move(names));
  index.units_ = HashIndex(entries);
  return index;
}

std::vector<std::uint64_t> NameIndex::units_with(std::string_view name) const {
  std::vector<std::uint64_t> offsets;
  for (const std::uint32_t number : units_.find(name)) offsets.push_back(unit_offsets_[number]);
  sort_unique(offsets);
  return offsets;
}

}  // namespace probeline
