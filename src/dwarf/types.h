// Fills the model's types from DWARF.
#pragma once

#include <functional>
#include <map>

#include "dwarf/libdw.h"
#include "model/type.h"

namespace probeline {

class DwarfTypes : public TypeReader {
 public:
  using FileOf = std::function<std::string(Dwarf_Die)>;
  explicit DwarfTypes(FileOf file_of) : file_of_(std::move(file_of)) {}

  Type at(Dwarf_Die type) { return {*this, id_of(type, 0)}; }
  /// Gives the type of a variable or member, or of a function's result.
  Type of(Dwarf_Die owner) { return {*this, id_of_type(owner)}; }

  TypeEntry entry(TypeId type) override;
  std::vector<MemberEntry> members(TypeId record) override;
  Enumerators enumerators(TypeId enumeration) override;
  std::string declaring_file(TypeId type) override;

 private:
  struct Known {
    Dwarf_Die die;
    unsigned dimension;  ///< DWARF has one entry for all dimensions of an array.
    std::optional<TypeEntry> entry;
  };

  TypeId id_of(Dwarf_Die type, unsigned dimension);
  TypeId id_of_type(Dwarf_Die owner);
  TypeEntry read_entry(Dwarf_Die die, unsigned dimension);
  std::vector<MemberEntry> read_members(TypeId record);

  FileOf file_of_;
  std::vector<Known> known_;  ///< The ids start at 1.
  std::map<std::pair<const void*, unsigned>, TypeId> ids_;
  std::map<TypeId, std::vector<MemberEntry>> members_;
};

}  // namespace probeline
