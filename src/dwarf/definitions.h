#pragma once

#include <map>

#include "dwarf/unit_reader.h"

namespace probeline {

/// What an entry and those that it is an instance or definition of say about it together.
struct NameAndLine {
  std::string_view name;
  std::string_view linkage_name;
  const UnitReader* file_table = nullptr;  ///< The unit whose table `file` counts in; null if it has no file.
  std::uint64_t file = 0;
  std::uint32_t line = 0;
};

/// Follows DW_AT_abstract_origin and DW_AT_specification, which after LTO or dwz lead into other units and files.
class DefinitionReader {
 public:
  explicit DefinitionReader(const UnitReader& home) : home_(home) {}

  NameAndLine read(DieRef start);

 private:
  const UnitReader* unit_of(DieRef entry);

  const UnitReader& home_;
  std::map<std::pair<const DwarfFile*, std::uint64_t>, Result<UnitReader>> others_;
};

/// The entry that stands for a function's definition: the same for its out-of-line copy and all its instances.
DieRef definition_of(const UnitReader& unit, const Die& die);

}  // namespace probeline
