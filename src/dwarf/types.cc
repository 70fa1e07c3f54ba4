#include "dwarf/types.h"

#include <dwarf.h>

#include "base/flat_array.h"

namespace probeline {
namespace {

using Kind = TypeEntry::Kind;

std::optional<Dwarf_Die> without_qualifiers(std::optional<Dwarf_Die> type) {
  for (int depth = 0; type && depth < deepest_nesting; ++depth) {
    const int tag = dwarf_tag(&*type);
    if (dwarf_hasattr(&*type, DW_AT_signature) != 0) {
      type = reference_of(*type, DW_AT_signature);
    } else if (tag == DW_TAG_const_type || tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type ||
               tag == DW_TAG_atomic_type) {
      type = reference_of(*type, DW_AT_type);
    } else {
      return type;
    }
  }
  return std::nullopt;
}

bool is_constant(std::optional<Dwarf_Die> type) {
  for (int depth = 0; type && depth < deepest_nesting; ++depth, type = reference_of(*type, DW_AT_type)) {
    const int tag = dwarf_tag(&*type);
    if (tag != DW_TAG_typedef && tag != DW_TAG_volatile_type) return tag == DW_TAG_const_type;
  }
  return false;
}

std::pair<Kind, TypeEntry::Keyword> kind_of(int tag, std::uint64_t encoding) {
  using enum TypeEntry::Keyword;
  // clang-format off
  switch (tag) {
    case DW_TAG_base_type:
      if (encoding == DW_ATE_boolean) return {Kind::boolean, none};
      return {encoding == DW_ATE_float || encoding == DW_ATE_complex_float ? Kind::floating : Kind::integer, none};
    case DW_TAG_enumeration_type: return {Kind::enumeration, none};
    case DW_TAG_pointer_type: return {Kind::pointer, none};
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type: return {Kind::pointer, reference};
    case DW_TAG_array_type: return {Kind::array, none};
    case DW_TAG_structure_type: return {Kind::record, structure};
    case DW_TAG_class_type: return {Kind::record, none};
    case DW_TAG_union_type: return {Kind::record, union_};
    case DW_TAG_subroutine_type: return {Kind::function, none};
    case DW_TAG_typedef: return {Kind::alias, none};
    default: return {Kind::nothing, none};
  }
  // clang-format on
}

/// An enumeration may leave that to its underlying type.
bool has_signed_encoding(std::optional<Dwarf_Die> type) {
  for (int depth = 0; type && depth < deepest_nesting; ++depth, type = reference_of(*type, DW_AT_type)) {
    if (const auto encoding = number_of(*type, DW_AT_encoding))
      return *encoding == DW_ATE_signed || *encoding == DW_ATE_signed_char;
  }
  return false;
}

std::vector<std::optional<std::uint64_t>> lengths_of(Dwarf_Die array) {
  std::vector<std::optional<std::uint64_t>> lengths;
  each_child(array, [&](Dwarf_Die range, int tag) {
    if (tag != DW_TAG_subrange_type) return;
    const auto last = number_of(range, DW_AT_upper_bound);
    lengths.push_back(last ? *last + 1 : number_of(range, DW_AT_count));
  });
  return lengths;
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

/// The Itanium ABI's rule is `this + *(*this - slot)`. 0 for any other.
std::uint64_t vtable_slot_of(Dwarf_Die base) {
  Dwarf_Attribute location;
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (dwarf_getlocation(dwarf_attr(&base, DW_AT_data_member_location, &location), &operations, &count) != 0 ||
      count != 6 || operations[3].atom != DW_OP_minus)
    return 0;
  const Dwarf_Op& slot = operations[2];
  return slot.atom >= DW_OP_lit0 && slot.atom <= DW_OP_lit31 ? std::uint64_t{slot.atom} - DW_OP_lit0 : slot.number;
}

}  // namespace

TypeId DwarfTypes::id_of(Dwarf_Die type, unsigned dimension) {
  const auto [found, is_new] = ids_.try_emplace({type.addr, dimension}, count_of(known_) + 1);
  if (is_new) known_.push_back({type, dimension});
  return found->second;
}

TypeId DwarfTypes::id_of_type(Dwarf_Die owner) {
  const auto type = without_qualifiers(reference_of(owner, DW_AT_type));
  return type ? id_of(*type, 0) : 0;
}

TypeEntry DwarfTypes::read_entry(Dwarf_Die die, unsigned dimension) {
  const auto [kind, keyword] = kind_of(dwarf_tag(&die), number_of(die, DW_AT_encoding).value_or(0));
  TypeEntry entry{kind, keyword, name_of(die), number_of(die, DW_AT_byte_size).value_or(0), id_of_type(die)};
  entry.is_signed = (kind == Kind::integer || kind == Kind::enumeration) && has_signed_encoding(die);
  entry.is_incomplete = dwarf_hasattr(&die, DW_AT_declaration) != 0;
  entry.points_to_constant = kind == Kind::pointer && is_constant(reference_of(die, DW_AT_type));
  if (kind != Kind::array) return entry;
  const auto lengths = lengths_of(die);
  if (dimension < lengths.size()) entry.length = lengths[dimension];
  if (dimension + 1 < lengths.size()) entry.target = id_of(die, dimension + 1);
  return entry;
}

TypeEntry DwarfTypes::entry(TypeId type) {
  const Known known = known_[type - 1];  // A copy, since reading adds more.
  if (known.entry) return *known.entry;
  const TypeEntry entry = read_entry(known.die, known.dimension);
  known_[type - 1].entry = entry;
  return entry;
}

std::vector<MemberEntry> DwarfTypes::members(TypeId record) {
  if (!members_.contains(record)) members_.emplace(record, read_members(record));
  return members_.at(record);
}

std::vector<MemberEntry> DwarfTypes::read_members(TypeId record) {
  std::vector<MemberEntry> members;
  each_child(known_[record - 1].die, [&](Dwarf_Die child, int tag) {
    const auto bytes = tag == DW_TAG_member || tag == DW_TAG_inheritance ? byte_offset_of(child) : std::nullopt;
    if (const std::uint64_t slot = !bytes && tag == DW_TAG_inheritance ? vtable_slot_of(child) : 0; slot != 0)
      members.push_back({.type = id_of_type(child), .is_base = true, .vtable_slot = slot});
    if (!bytes || dwarf_hasattr(&child, DW_AT_declaration) != 0) return;
    MemberEntry member{name_of(child), id_of_type(child),
                       *bytes * 8 + number_of(child, DW_AT_data_bit_offset).value_or(0),
                       number_of(child, DW_AT_bit_size).value_or(0), tag == DW_TAG_inheritance};
    // Before DWARF 5 the offset counts from the high bit of its container, and is negative where the field sticks out.
    if (const auto from_top = number_of(child, DW_AT_bit_offset))
      member.bit_offset +=
          number_of(child, DW_AT_byte_size).value_or(of(child).size()) * 8 - *from_top - member.bit_size;
    members.push_back(member);
  });
  return members;
}

Enumerators DwarfTypes::enumerators(TypeId enumeration) {
  Enumerators enumerators;
  each_child(known_[enumeration - 1].die, [&](Dwarf_Die child, int /*tag*/) {
    if (const auto value = number_of(child, DW_AT_const_value)) enumerators.emplace_back(name_of(child), *value);
  });
  return enumerators;
}

std::string DwarfTypes::declaring_file(TypeId type) { return file_of_(known_[type - 1].die); }

}  // namespace probeline
