#include "dwarf/types.h"

#include <dwarf.h>

namespace probeline {
namespace {

bool is_qualifier(int tag) {
  return tag == DW_TAG_const_type || tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ||
         tag == DW_TAG_atomic_type;
}

std::optional<Dwarf_Die> peel(std::optional<Dwarf_Die> type, bool typedefs_too) {
  for (int depth = 0; type && depth < deepest_nesting; ++depth) {
    const int tag = dwarf_tag(&*type);
    if (dwarf_hasattr(&*type, DW_AT_signature) != 0) {
      type = reference_of(*type, DW_AT_signature);
    } else if (is_qualifier(tag) || (typedefs_too && tag == DW_TAG_typedef)) {
      type = reference_of(*type, DW_AT_type);
    } else {
      return type;
    }
  }
  return std::nullopt;
}

/// Nothing for a virtual base, whose place is looked up at run time.
std::optional<std::uint64_t> byte_offset_of(Dwarf_Die member) {
  Dwarf_Attribute location;
  if (dwarf_attr(&member, DW_AT_data_member_location, &location) == nullptr) return 0;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  // libdw gives a plain number in the form of DWARF 2, too.
  if (dwarf_getlocation(&location, &operations, &count) == 0 && count == 1 && operations->atom == DW_OP_plus_uconst)
    return operations->number;
  return location.form == DW_FORM_implicit_const ? number_of(member, DW_AT_data_member_location) : std::nullopt;
}

std::optional<Member> read_member(Dwarf_Die entry, std::uint64_t base) {
  const auto bytes = byte_offset_of(entry);
  if (!bytes || dwarf_hasattr(&entry, DW_AT_declaration) != 0) return std::nullopt;
  Member member{name_of(entry), Type::of(entry), base + *bytes * 8, number_of(entry, DW_AT_bit_size).value_or(0)};
  member.bit_offset += number_of(entry, DW_AT_data_bit_offset).value_or(0);
  // Before DWARF 5 the offset counts from the high bit of its container, and is negative where the field sticks out.
  if (const auto from_top = number_of(entry, DW_AT_bit_offset))
    member.bit_offset +=
        number_of(entry, DW_AT_byte_size).value_or(member.type.size()) * 8 - *from_top - member.bit_size;
  return member;
}

}  // namespace

Type Type::of(Dwarf_Die entry) {
  Type type;
  type.named_ = peel(reference_of(entry, DW_AT_type), false);
  type.plain_ = peel(type.named_, true);
  type.tag_ = type.plain_ ? dwarf_tag(&*type.plain_) : 0;
  return type;
}

Type::Kind Type::kind() const {
  if (pointers_added_ != 0) return Kind::pointer;
  switch (tag_) {
    case DW_TAG_base_type: {
      const std::uint64_t encoding = number_of(*plain_, DW_AT_encoding).value_or(0);
      if (encoding == DW_ATE_boolean) return Kind::boolean;
      return encoding == DW_ATE_float || encoding == DW_ATE_complex_float ? Kind::floating : Kind::integer;
    }
    case DW_TAG_enumeration_type:
      return Kind::enumeration;
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
      return Kind::pointer;
    case DW_TAG_array_type:
      return Kind::array;
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
      return Kind::record;
    case DW_TAG_subroutine_type:
      return Kind::function;
    default:
      return Kind::nothing;
  }
}

bool Type::is_signed() const {
  if (kind() != Kind::integer && kind() != Kind::enumeration) return false;
  const auto encoding = number_of(*plain_, DW_AT_encoding);
  // An enumeration may leave that to its underlying type.
  if (const Type base = encoding ? Type() : of(*plain_); base.tag_ == DW_TAG_base_type && tag_ != DW_TAG_base_type)
    return base.is_signed();
  const std::uint64_t code = encoding.value_or(0);
  return code == DW_ATE_signed || code == DW_ATE_signed_char;
}

bool Type::is_character() const { return kind() == Kind::integer && size() == 1; }

std::uint64_t Type::size() const {
  std::uint64_t elements = 1;
  Type type = *this;
  for (int depth = 0; type.kind() == Kind::array && depth < deepest_nesting; ++depth, type = type.target())
    elements *= type.length().value_or(0);
  if (type.kind() == Kind::pointer) return elements * 8;
  return type.plain_ ? elements * number_of(*type.plain_, DW_AT_byte_size).value_or(0) : 0;
}

std::string Type::name() const {
  std::string suffix(pointers_added_, '*');
  std::optional<Dwarf_Die> die = dimensions_taken_ == 0 ? named_ : plain_;
  for (int depth = 0; die && depth < deepest_nesting; ++depth, die = of(*die).named_) {
    const std::string name(name_of(*die));
    switch (dwarf_tag(&*die)) {
      case DW_TAG_pointer_type:
        if (!name.empty()) return name + suffix;  // Rust's.
        suffix.insert(0, "*");
        break;
      case DW_TAG_reference_type:
      case DW_TAG_rvalue_reference_type:
        suffix.insert(0, "&");
        break;
      case DW_TAG_array_type:
        suffix.insert(0, "[]");
        break;
      case DW_TAG_subroutine_type:
        return "(function_type)" + suffix;
      case DW_TAG_structure_type:
        return fmt::format("struct {}{}", name, suffix);
      case DW_TAG_union_type:
        return fmt::format("union {}{}", name, suffix);
      case DW_TAG_enumeration_type:
        return fmt::format("enum {}{}", name, suffix);
      default:
        return (name.empty() ? "(unknown_type)" : name) + suffix;
    }
  }
  return "void" + suffix;
}

Type Type::target() const {
  Type type = *this;
  if (pointers_added_ != 0) {
    --type.pointers_added_;
  } else if (tag_ == DW_TAG_array_type && dimensions_taken_ + 1 < lengths().size()) {
    ++type.dimensions_taken_;
  } else {
    type = plain_ ? of(*plain_) : Type();
  }
  return type;
}

Type Type::pointer() const {
  Type type = *this;
  ++type.pointers_added_;
  return type;
}

std::vector<std::optional<std::uint64_t>> Type::lengths() const {
  std::vector<std::optional<std::uint64_t>> lengths;
  each_child(*plain_, [&](Dwarf_Die range, int tag) {
    if (tag != DW_TAG_subrange_type) return;
    const auto last = number_of(range, DW_AT_upper_bound);
    lengths.push_back(last ? *last + 1 : number_of(range, DW_AT_count));
  });
  return lengths;
}

std::optional<std::uint64_t> Type::length() const {
  const auto all = kind() == Kind::array ? lengths() : decltype(lengths())();
  return dimensions_taken_ < all.size() ? all[dimensions_taken_] : std::nullopt;
}

bool Type::is_incomplete() const {
  if (kind() != Kind::record) return false;
  Dwarf_Die die = *plain_;
  return dwarf_hasattr(&die, DW_AT_declaration) != 0;
}

void Type::collect_members(std::uint64_t base, int& budget, std::vector<Member>& members) const {
  if (kind() != Kind::record || --budget < 0) return;
  std::vector<Member> bases;
  each_child(*plain_, [&](Dwarf_Die entry, int tag) {
    const auto member = tag == DW_TAG_member || tag == DW_TAG_inheritance ? read_member(entry, base) : std::nullopt;
    if (!member) return;
    if (tag == DW_TAG_member && member->name.empty())
      return member->type.collect_members(member->bit_offset, budget, members);
    (tag == DW_TAG_member ? members : bases).push_back(*member);
  });
  for (const Member& inherited : bases) inherited.type.collect_members(inherited.bit_offset, budget, members);
}

std::vector<Member> Type::members() const {
  std::vector<Member> members;
  int records_to_visit = 1024;
  collect_members(0, records_to_visit, members);
  return members;
}

std::vector<std::pair<std::string, std::uint64_t>> Type::enumerators() const {
  std::vector<std::pair<std::string, std::uint64_t>> enumerators;
  if (kind() != Kind::enumeration) return enumerators;
  each_child(*plain_, [&](Dwarf_Die entry, int /*tag*/) {
    if (const auto value = number_of(entry, DW_AT_const_value)) enumerators.emplace_back(name_of(entry), *value);
  });
  return enumerators;
}

}  // namespace probeline
