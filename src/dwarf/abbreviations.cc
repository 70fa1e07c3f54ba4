#include "dwarf/abbreviations.h"

#include <dwarf.h>

namespace probeline {
namespace {

// Compilers number their abbreviations from 1, and need a few hundred.
constexpr std::uint64_t largest_code = 1 << 18;
constexpr std::uint16_t most_fields = 1024;

Attribute attribute_of(std::uint64_t code) {
  using enum Attribute;
  // clang-format off
  switch (code) {
    case DW_AT_sibling: return sibling;
    case DW_AT_name: return name;
    case DW_AT_linkage_name: case DW_AT_MIPS_linkage_name: return linkage_name;
    case DW_AT_low_pc: return low_pc;
    case DW_AT_high_pc: return high_pc;
    case DW_AT_entry_pc: return entry_pc;
    case DW_AT_GNU_entry_view: return entry_view;
    case DW_AT_ranges: return ranges;
    case DW_AT_abstract_origin: return abstract_origin;
    case DW_AT_specification: return specification;
    case DW_AT_declaration: return declaration;
    case DW_AT_decl_file: return decl_file;
    case DW_AT_decl_line: return decl_line;
    case DW_AT_call_file: return call_file;
    case DW_AT_call_line: return call_line;
    case DW_AT_call_column: return call_column;
    case DW_AT_location: return location;
    case DW_AT_const_value: return const_value;
    case DW_AT_language: return language;
    case DW_AT_comp_dir: return comp_dir;
    case DW_AT_stmt_list: return stmt_list;
    case DW_AT_str_offsets_base: return str_offsets_base;
    case DW_AT_addr_base: case DW_AT_GNU_addr_base: return addr_base;
    case DW_AT_rnglists_base: return rnglists_base;
    case DW_AT_GNU_ranges_base: return split_ranges_base;
    case DW_AT_dwo_name: case DW_AT_GNU_dwo_name: return dwo_name;
    case DW_AT_GNU_dwo_id: return dwo_id;
    default: return other;
  }
  // clang-format on
}

}  // namespace

std::optional<Abbreviations> Abbreviations::parse(Cursor cursor, const Encoding& encoding, std::uint64_t last_code) {
  Abbreviations table;
  table.encoding_ = encoding;
  table.by_code_.reserve(256);
  table.fields_.reserve(1536);
  for (std::uint64_t code = cursor.uleb(); code != 0; code = code == last_code ? 0 : cursor.uleb()) {
    if (code > largest_code) return std::nullopt;
    if (code >= table.by_code_.size()) table.by_code_.resize(code + 1);
    Abbreviation& abbreviation = table.by_code_[code] = {.first_field = count_of(table.fields_)};
    abbreviation.tag = static_cast<std::uint16_t>(cursor.uleb());
    abbreviation.has_children = cursor.u8() != 0;
    table.parse_fields(cursor, abbreviation);
  }
  if (cursor.failed()) return std::nullopt;
  return table;
}

void Abbreviations::parse_fields(Cursor& cursor, Abbreviation& abbreviation) {
  while (true) {
    const std::uint64_t name = cursor.uleb();
    const auto form = static_cast<std::uint16_t>(cursor.uleb());
    if (name == 0) return;
    if (++abbreviation.field_count > most_fields) return cursor.fail();
    const std::uint32_t constant = form == DW_FORM_implicit_const ? static_cast<std::uint32_t>(cursor.sleb()) : 0;
    const Field& field = fields_.emplace_back(Field{form, attribute_of(name), form_size(form, encoding_), constant});
    abbreviation.has_name |= name == DW_AT_name;
    abbreviation.is_declaration |= name == DW_AT_declaration && form == DW_FORM_flag_present;
    if (name == DW_AT_sibling && form == DW_FORM_ref4) abbreviation.sibling_at = abbreviation.fixed_size;
    const bool is_fixed = abbreviation.fixed_size >= 0 && field.size != variable_size;
    abbreviation.fixed_size = is_fixed ? abbreviation.fixed_size + field.size : -1;
    if (form == DW_FORM_ref_addr || form == DW_FORM_ref_sig8 || form == DW_FORM_indirect) refers_outside_ = true;
  }
}

void Abbreviations::read(const Abbreviation& abbreviation, Cursor& cursor, Attributes& attributes) const {
  for (const Field& field : fields_of(abbreviation)) {
    if (field.size > 8) {
      attributes.set(field.attribute, read_form(cursor, field.form, encoding_));
    } else if (field.attribute == Attribute::other) {
      cursor.skip(field.size);
    } else {
      attributes.set(field.attribute, {field.form, field.size == 0 ? field.constant : cursor.number(field.size)});
    }
  }
}

std::uint64_t Abbreviations::skip_each_field(const Abbreviation& abbreviation, Cursor& cursor) const {
  std::uint64_t sibling = 0;
  for (const Field& field : fields_of(abbreviation)) {
    if (field.attribute == Attribute::sibling && field.form == DW_FORM_ref4) {
      sibling = cursor.u32();
    } else if (field.size != variable_size) {
      cursor.skip(field.size);
    } else {
      read_form(cursor, field.form, encoding_);
    }
  }
  return sibling;
}

}  // namespace probeline
