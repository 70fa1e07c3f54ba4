#include <dwarf.h>
#include <gelf.h>

#include "base/cursor.h"
#include "dwarf/storage.h"

namespace probeline {
namespace {

Bytes section_of(Dwarf* dwarf, std::string_view name) {
  Elf* elf = dwarf_getelf(dwarf);
  std::size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return {};
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    const char* found = gelf_getshdr(section, &header) == nullptr ? nullptr : elf_strptr(elf, names, header.sh_name);
    if (found == nullptr || (found != name && found != fmt::format("{}.dwo", name))) continue;
    if (const Elf_Data* data = elf_getdata(section, nullptr))
      return {static_cast<std::uint8_t*>(data->d_buf), data->d_size};
  }
  return {};
}

/// GCC keeps a pair of view numbers for each entry of the list, which libdw does not read.
std::optional<Cursor> views_of(Dwarf_Die variable) {
  Dwarf_Attribute views;
  Dwarf_Half version = 0;
  std::uint8_t unit_type = 0;
  std::uint8_t offset_size = 0;
  if (dwarf_attr(&variable, DW_AT_GNU_locviews, &views) == nullptr ||
      dwarf_cu_info(variable.cu, &version, &unit_type, nullptr, nullptr, nullptr, nullptr, &offset_size) != 0)
    return std::nullopt;
  // In a .dwo file of DWARF 5, GCC counts from the end of the section's header.
  const std::uint64_t header = version < 5 || unit_type != DW_UT_split_compile ? 0 : offset_size == 8 ? 20 : 12;
  return Cursor(section_of(dwarf_cu_getdwarf(variable.cu), version >= 5 ? ".debug_loclists" : ".debug_loc"),
                Cursor({views.valp, offset_size}).number(offset_size) + header);
}

}  // namespace

bool has_location_list(Dwarf_Die variable) {
  Dwarf_Attribute location;
  Dwarf_Block block;
  return dwarf_attr(&variable, DW_AT_location, &location) != nullptr && dwarf_formblock(&location, &block) != 0;
}

bool has_views(Dwarf_Die variable) { return dwarf_hasattr(&variable, DW_AT_GNU_locviews) != 0; }

std::vector<LiveRange> live_ranges(Dwarf_Die variable, std::optional<Moment> wanted) {
  std::vector<LiveRange> ranges;
  Dwarf_Attribute location;
  if (dwarf_attr_integrate(&variable, DW_AT_location, &location) == nullptr) return ranges;
  std::optional<Cursor> views = views_of(variable);
  const auto next_view = [&] { return views ? static_cast<std::uint32_t>(views->uleb()) : 0; };
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  std::ptrdiff_t at = 0;
  while ((at = dwarf_getlocations(&location, at, &base, &start, &end, &operations, &count)) > 0) {
    const LiveRange range{{{start}, next_view()}, {{end}, next_view()}, {operations, count}};
    if (views && views->failed()) break;
    if (count != 0) ranges.push_back(range);
  }
  // libdw gives up on a list at an operation that it does not know, such as DW_OP_GNU_uninit. Asked for one address it
  // skips the other entries, but tells no views. An entry that also covers the byte before holds in all of them.
  if (at == 0 || !wanted) return ranges;
  const auto entry_at = [&](LinkAddress address) {
    return dwarf_getlocation_addr(&location, address.value, &operations, &count, 1) == 1 ? operations : nullptr;
  };
  const Dwarf_Op* before = entry_at(wanted->address - 1);
  if (entry_at(wanted->address) != nullptr && (operations == before || wanted->view == Row::last_view))
    ranges.push_back({{wanted->address, 0}, {wanted->address + 1, 0}, {operations, count}});
  return ranges;
}

}  // namespace probeline
