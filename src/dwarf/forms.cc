#include "dwarf/forms.h"

#include <dwarf.h>

namespace probeline {

std::uint8_t form_size(std::uint64_t form, const Encoding& encoding) {
  switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
      return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
      return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
      return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
      return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
      return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
      return 8;
    case DW_FORM_data16:
      return 16;
    case DW_FORM_addr:
      return encoding.address_size;
    case DW_FORM_ref_addr:
      return encoding.version == 2 ? encoding.address_size : encoding.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
      return encoding.offset_size;
    default:
      return variable_size;
  }
}

FormValue read_form(Cursor& cursor, std::uint16_t form, const Encoding& encoding) {
  if (form == DW_FORM_indirect) form = static_cast<std::uint16_t>(cursor.uleb());
  const FormValue in_place{form, cursor.offset()};
  switch (form) {
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
      return {form, cursor.uleb()};
    case DW_FORM_sdata:
      return {form, static_cast<std::uint64_t>(cursor.sleb())};
    case DW_FORM_string:
      cursor.text();
      return in_place;
    case DW_FORM_block:
    case DW_FORM_exprloc:
      cursor.skip(cursor.uleb());
      return in_place;
    case DW_FORM_block1:
      cursor.skip(cursor.u8());
      return in_place;
    case DW_FORM_block2:
      cursor.skip(cursor.u16());
      return in_place;
    case DW_FORM_block4:
      cursor.skip(cursor.u32());
      return in_place;
    case DW_FORM_data16:
      cursor.skip(16);
      return in_place;
    default:
      const std::uint8_t size = form_size(form, encoding);
      if (size == variable_size) cursor.fail();
      return {form, cursor.number(size)};
  }
}

}  // namespace probeline
