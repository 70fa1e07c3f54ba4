#pragma once

#include <vector>

#include "dwarf/dwarf_file.h"

namespace probeline {

/// Leads from an address to the unit whose code it is.
class AddressMap {
 public:
  /// What .debug_aranges says, which takes no unit to be read.
  static AddressMap from_aranges(const DwarfFile& file);
  /// The ranges of the units that `listed` leaves out. Clang writes no .debug_aranges, so mixed builds have a partial
  /// one.
  static AddressMap from_other_units(const DwarfFile& file, const AddressMap& listed);

  /// The unit's offset.
  std::optional<std::uint64_t> unit_at(LinkAddress address) const;
  /// Gives 0 if no range holds the address.
  LinkAddress end_of_range(LinkAddress address) const;

  template <class Visit>
  void each_array(Visit&& visit) {
    visit(entries_);
  }

 private:
  struct Entry {
    Range range;
    std::uint64_t unit = 0;
  };
  static AddressMap from_entries(const DwarfFile& file, std::vector<Entry> entries);

  const Entry* entry_at(LinkAddress address) const;

  FlatArray<Entry> entries_;  ///< They are sorted by address, and do not overlap.
};

}  // namespace probeline
