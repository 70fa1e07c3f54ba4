// libdw reads types, variables and locations. It is handed sections that are unpacked and relocated already: on its own
// it skips zstd sections without a word, and leaves a module's addresses at zero.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "base/file.h"
#include "dwarf/dwarf_file.h"
#include "image/libelf.h"

namespace probeline {

class Libdw {
 public:
  using Sections = std::map<std::string, Buffer>;

  /// Split units are looked for beside `origin`.
  static Result<std::shared_ptr<Libdw>> open(const ElfFile& origin, Sections sections);
  /// Gives the sections that entries and locations need.
  static Result<Sections> sections_of(const DwarfFile& file);

  /// A .dwo file in memory, for a unit of a package.
  static Result<Descriptor> file_of_its_own(const ElfFile& split_unit);

  Dwarf* get() const { return dwarf_.get(); }
  void set_alternate(std::shared_ptr<Libdw> alternate);

 private:
  Sections sections_;
  std::shared_ptr<Libdw> alternate_;
  Descriptor file_;
  ElfHandle elf_;
  std::unique_ptr<Dwarf, ReleaseWith<dwarf_end>> dwarf_;
};

// These follow DW_AT_abstract_origin and DW_AT_specification.
std::optional<Dwarf_Attribute> inherited_attribute(Dwarf_Die die, unsigned attribute);
std::string_view text_of(Dwarf_Die die, unsigned attribute);
inline std::string_view name_of(Dwarf_Die die) { return text_of(die, DW_AT_name); }
std::optional<std::uint64_t> number_of(Dwarf_Die die, unsigned attribute);
std::optional<Dwarf_Die> reference_of(Dwarf_Die die, unsigned attribute);

template <class Visit>
void each_child(Dwarf_Die parent, Visit visit) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0; status = dwarf_siblingof(&child, &child))
    visit(child, dwarf_tag(&child));
}

}  // namespace probeline
