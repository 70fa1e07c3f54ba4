// Each entry (DIE) of .debug_info starts with the number of an abbreviation, which lists its attributes and their
// forms. Most entries describe types and are of no interest to a scan, so an abbreviation is compiled to what skips one
// fastest.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "dwarf/forms.h"

namespace probeline {

/// The attributes that the scan reads.
enum class Attribute : std::uint8_t {
  other,
  sibling,
  name,
  linkage_name,
  low_pc,
  high_pc,
  entry_pc,
  entry_view,
  ranges,
  abstract_origin,
  specification,
  declaration,
  decl_file,
  decl_line,
  call_file,
  call_line,
  call_column,
  location,
  const_value,
  language,
  comp_dir,
  stmt_list,
  str_offsets_base,
  addr_base,
  rnglists_base,
  split_ranges_base,
  dwo_name,
  dwo_id,
  count
};

class Attributes {
 public:
  /// False if the entry has no such attribute.
  FormValue operator[](Attribute attribute) const {
    const auto index = static_cast<std::size_t>(attribute);
    return (present_ >> index & 1) != 0 ? FormValue{forms_[index], numbers_[index]} : FormValue{};
  }
  void set(Attribute attribute, FormValue value) {
    const auto index = static_cast<std::size_t>(attribute);
    present_ |= 1U << index;
    forms_[index] = value.form;
    numbers_[index] = value.number;
  }

 private:
  static constexpr auto count = static_cast<std::size_t>(Attribute::count);
  // Only `present_` starts cleared: a kernel's scan makes a million of these.
  std::uint32_t present_ = 0;
  std::array<std::uint16_t, count> forms_;
  std::array<std::uint64_t, count> numbers_;
};

struct Abbreviation {
  std::uint32_t first_field = 0;
  std::uint16_t field_count = 0;
  std::uint16_t tag = 0;
  std::int32_t fixed_size = 0;   ///< It is -1 if the entry's size varies.
  std::int32_t sibling_at = -1;  ///< This is the offset of a four-byte DW_AT_sibling, if it is fixed.
  bool has_children = false;
  bool has_name = false;
  bool is_declaration = false;
};

class Abbreviations {
 public:
  /// Nothing if the table is damaged. With `last_code`, stops after that one.
  static std::optional<Abbreviations> parse(Cursor cursor, const Encoding& encoding, std::uint64_t last_code = 0);

  /// Null if there is no such code.
  const Abbreviation* find(std::uint64_t code) const {
    return code < by_code_.size() && by_code_[code].tag != 0 ? &by_code_[code] : nullptr;
  }

  void read(const Abbreviation& abbreviation, Cursor& cursor, Attributes& attributes) const;

  /// Steps over an entry's attributes. Gives the position in the unit of its next sibling, or 0 if it does not say.
  std::uint64_t skip(const Abbreviation& abbreviation, Cursor& cursor) const {
    if (abbreviation.fixed_size < 0) return skip_each_field(abbreviation, cursor);
    const Bytes bytes = cursor.bytes(static_cast<std::uint64_t>(abbreviation.fixed_size));
    return abbreviation.sibling_at < 0 ? 0 : Cursor(bytes, static_cast<std::uint64_t>(abbreviation.sibling_at)).u32();
  }

  /// Whether entries may point into other units, as they do after LTO or dwz.
  bool refers_outside() const { return refers_outside_; }

 private:
  struct Field {
    std::uint16_t form;
    Attribute attribute;
    std::uint8_t size;
    std::uint32_t constant;  ///< DW_FORM_implicit_const has its value here.
  };

  void parse_fields(Cursor& cursor, Abbreviation& abbreviation);
  std::uint64_t skip_each_field(const Abbreviation& abbreviation, Cursor& cursor) const;
  std::span<const Field> fields_of(const Abbreviation& abbreviation) const {
    return {fields_.data() + abbreviation.first_field, abbreviation.field_count};
  }

  Encoding encoding_;
  std::vector<Abbreviation> by_code_;
  std::vector<Field> fields_;
  bool refers_outside_ = false;
};

}  // namespace probeline
