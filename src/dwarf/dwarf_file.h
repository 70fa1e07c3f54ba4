#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/range.h"
#include "image/elf_file.h"

namespace probeline {

/// The DWARF sections of one file, unpacked and relocated. Safe to share between threads.
struct DwarfFile {
  using Shared = std::shared_ptr<const DwarfFile>;

  /// `suffix` is ".dwo" for a split unit's file.
  static Result<Shared> load(const ElfFile::Shared& elf, Shared alternate = nullptr, std::string_view suffix = "");

  /// Gives the start of each unit in `info`. The first call touches a page of every unit.
  const std::vector<std::uint64_t>& unit_offsets() const;
  /// Gives the .dwp file that lies beside this one, or null.
  Result<ElfFile::Shared> package() const;
  /// The linker leaves the debug information of discarded code behind, at address 0 or another that is not code.
  bool is_code(LinkAddress address) const;

  ElfFile::Shared elf;
  Shared alternate;  ///< What dwz moved out.
  Buffer info, abbrev, str, str_offsets, line, line_str, addr, ranges, rnglists, aranges;

 private:
  std::vector<Range> code_;
  mutable std::once_flag offsets_once_, package_once_;
  mutable Result<ElfFile::Shared> package_;
  mutable std::vector<std::uint64_t> offsets_;
};

class Cursor;

/// Reads the length that starts a unit or table, and ends the cursor's data with it. Gives the size of its offsets.
std::uint8_t enter_table(Cursor& cursor);

}  // namespace probeline
