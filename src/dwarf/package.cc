#include "dwarf/package.h"

#include <elf.h>

#include <array>

#include "base/cursor.h"

namespace probeline {
namespace {

/// DWARF 5 and GNU's version 2 differ in two numbers. Empty for one that we do not read.
std::string_view section_numbered(std::uint32_t number, bool is_dwarf_5) {
  const auto names = std::to_array<std::string_view>({"", "info", "", "abbrev", "line", is_dwarf_5 ? "loclists" : "loc",
                                                      "str_offsets", "", is_dwarf_5 ? "rnglists" : ""});
  return number < names.size() ? names.at(number) : "";
}

}  // namespace

Result<ElfFile::Shared> unit_of_package(const ElfFile& package, std::uint64_t dwo_id) {
  const Buffer index = TRY(package.contents(".debug_cu_index"));
  Cursor header(index.all());
  const bool is_dwarf_5 = header.u32() == 5;
  const std::uint64_t columns = header.u32(), units = header.u32(), slots = header.u32();
  const std::uint64_t numbers_at = header.offset() + 12 * slots;
  const Section* strings = package.find_section(".debug_str.dwo");
  if (header.failed() || columns > 16 || numbers_at + 4 * columns * (2 * units + 1) > index.size() ||
      package.arch() == nullptr || strings == nullptr)
    return fail(ErrorKind::damaged, "{} is no DWARF package, or a damaged one.", package.path());

  const auto word = [&](std::uint64_t offset) { return Cursor(index.all(), offset).u32(); };
  std::uint64_t row = 0;
  for (std::uint64_t slot = 0; slot < slots && row == 0; ++slot)
    row = header.u64() == dwo_id ? word(numbers_at - 4 * (slots - slot)) : 0;
  if (row == 0)
    return fail(ErrorKind::no_data, "{} is from another build: it lacks the unit {:#x}.", package.path(), dwo_id);

  std::vector<Section> sections{*strings};
  for (std::uint64_t column = 0; column < columns; ++column) {
    const auto cell = [&](std::uint64_t line) { return word(numbers_at + 4 * (line * columns + column)); };
    const Section* whole = package.find_section(fmt::format(".debug_{}.dwo", section_numbered(cell(0), is_dwarf_5)));
    if (whole == nullptr) continue;
    if ((whole->flags & SHF_COMPRESSED) != 0)
      return fail(ErrorKind::unsupported,
                  "The sections of {} are compressed. Unpack them with objcopy --decompress-debug-sections.",
                  package.path());
    Section& part = sections.emplace_back(*whole);
    part.offset = whole->offset + cell(row);
    part.size = cell(units + row);
  }
  return ElfFile::from_sections(package.path(), *package.arch(), "", package.shared_bytes(), std::move(sections));
}

}  // namespace probeline
