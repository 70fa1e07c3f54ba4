#pragma once

#include <optional>
#include <vector>

#include "base/hash_index.h"
#include "dwarf/unit_scan.h"
#include "probeline/session.h"

namespace probeline {

/// Leads from a name to the units that have it.
class NameIndex {
 public:
  using Scan = Result<void> (*)(const DwarfFile& file, std::uint64_t offset, const NameSink& take);

  /// Scans all units on all cores. Units that cannot be read are left out, and `problem` says why.
  static NameIndex build(const DwarfFile& file, Scan scan, const Options& options, std::optional<Error>& problem);

  /// Their offsets, ascending. Now and then one more, whose name has the same hash.
  std::vector<std::uint64_t> units_with(std::string_view name) const;

  /// Visits each name once.
  template <class Visit>
  void each_name(Visit visit) const {
    for (std::string_view rest(names_.begin(), names_.size()); !rest.empty();) {
      const std::string_view name = rest.substr(0, rest.find('\0'));
      visit(name);
      rest.remove_prefix(std::min(name.size() + 1, rest.size()));
    }
  }

  template <class Visit>
  void each_array(Visit&& visit) {
    visit(unit_offsets_);
    visit(names_);
    units_.each_array(visit);
  }

 private:
  FlatArray<std::uint64_t> unit_offsets_;
  FlatArray<char> names_;
  HashIndex units_;
};

}  // namespace probeline
