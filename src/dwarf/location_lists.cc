#include <dwarf.h>
#include <gelf.h>

#include "base/cursor.h"
#include "dwarf/locations.h"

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

/// The section of a unit's location lists.
struct ListSection {
  explicit ListSection(Dwarf_Die variable) {
    dwarf_cu_info(variable.cu, &version, &unit_type, nullptr, nullptr, nullptr, nullptr, &offset_size);
    bytes = section_of(dwarf_cu_getdwarf(variable.cu), version >= 5 ? ".debug_loclists" : ".debug_loc");
  }
  std::uint64_t offset_in(const Dwarf_Attribute& attribute) const {
    return Cursor({attribute.valp, offset_size}).number(offset_size);
  }

  Bytes bytes;
  Dwarf_Half version = 0;
  std::uint8_t unit_type = 0;
  std::uint8_t offset_size = 4;
};

/// GCC keeps a pair of view numbers for each entry of the list, which libdw does not read.
std::optional<Cursor> views_of(Dwarf_Die variable) {
  Dwarf_Attribute views;
  if (dwarf_attr(&variable, DW_AT_GNU_locviews, &views) == nullptr) return std::nullopt;
  const ListSection section(variable);
  // In a .dwo file of DWARF 5, GCC counts from the end of the section's header.
  const std::uint64_t header = section.version < 5 || section.unit_type != DW_UT_split_compile ? 0
                               : section.offset_size == 8                                      ? 20
                                                                                               : 12;
  return Cursor(section.bytes, section.offset_in(views) + header);
}

/// libdw gives up on a list at an operation that it does not know, such as DW_OP_GNU_uninit. This gives the offset
/// after the entry that it failed on, where it can go on; or 0.
std::ptrdiff_t skip_entry(Dwarf_Die variable, const Dwarf_Attribute& location, std::ptrdiff_t at) {
  const ListSection section(variable);
  if (location.form != DW_FORM_sec_offset || section.unit_type == DW_UT_split_compile) return 0;
  Cursor cursor(section.bytes, at != 0 ? static_cast<std::uint64_t>(at) : section.offset_in(location));
  for (bool is_base = true; is_base && !cursor.failed();) {
    const std::uint8_t kind = section.version >= 5 ? cursor.u8() : std::uint8_t{DW_LLE_start_end};
    if (kind != DW_LLE_offset_pair && kind < DW_LLE_base_address) return 0;
    const std::uint64_t first = kind == DW_LLE_offset_pair ? cursor.uleb() : cursor.u64();
    if (kind != DW_LLE_base_address) kind == DW_LLE_start_end ? cursor.u64() : cursor.uleb();
    is_base = kind == DW_LLE_base_address || (section.version < 5 && first == UINT64_MAX);
  }
  cursor.skip(section.version >= 5 ? cursor.uleb() : cursor.u16());
  return cursor.failed() ? 0 : static_cast<std::ptrdiff_t>(cursor.offset());
}

}  // namespace

LocationList read_locations(Dwarf_Die entry) {
  LocationList list;
  Dwarf_Attribute& location = list.attribute;
  const auto described =
      inherited_attribute(entry, dwarf_tag(&entry) == DW_TAG_subprogram ? DW_AT_frame_base : DW_AT_location);
  const auto value = described ? std::nullopt : inherited_attribute(entry, DW_AT_const_value);
  location = described.value_or(value.value_or(Dwarf_Attribute{}));
  if (value) list.locations.ranges = {{{{0}, 0}, {{UINT64_MAX}}}};
  if (!described) return list;
  // Go writes DWARF 4 with the blocks of DWARF 3, which libdw refuses. A short one has the same bytes as an expression.
  if (location.form == DW_FORM_block1 && *location.valp < 0x80) location.form = DW_FORM_exprloc;
  Dwarf_Block block;
  list.locations.is_list = dwarf_hasattr(&entry, DW_AT_location) != 0 && dwarf_formblock(&location, &block) != 0;
  list.locations.has_views = dwarf_hasattr(&entry, DW_AT_GNU_locviews) != 0;
  std::optional<Cursor> views = views_of(entry);
  const auto next_view = [&] { return views ? static_cast<std::uint32_t>(views->uleb()) : 0; };
  Dwarf_Addr base = 0;
  Dwarf_Addr start = 0;
  Dwarf_Addr end = 0;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  std::ptrdiff_t at = 0;
  do {
    const std::ptrdiff_t next = dwarf_getlocations(&location, at, &base, &start, &end, &operations, &count);
    const LiveRange range{{{start}, next_view()}, {{end}, next_view()}};
    if (next == 0 || (views && views->failed())) break;
    if (next > 0 && count != 0) {
      list.locations.ranges.push_back(range);
      list.operations.emplace_back(operations, count);
    }
    at = next > 0 ? next : skip_entry(entry, location, at);
  } while (at != 0);
  return list;
}

}  // namespace probeline
