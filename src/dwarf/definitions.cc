#include "dwarf/definitions.h"

namespace probeline {

DieRef definition_of(const UnitReader& unit, const Die& die) {
  const DieRef itself{&unit.file(), die.offset};
  // GCC gives a definition its own line where the origin is only the prototype of a built-in.
  return die[Attribute::decl_line] ? itself : unit.reference(die[Attribute::abstract_origin]).value_or(itself);
}

const UnitReader* DefinitionReader::unit_of(DieRef entry) {
  if (entry.file == &home_.file() && entry.offset >= home_.offset() && entry.offset < home_.end()) return &home_;
  const std::vector<std::uint64_t>& offsets = entry.file->unit_offsets();
  const auto above = std::ranges::upper_bound(offsets, entry.offset);
  if (above == offsets.begin()) return nullptr;
  auto known = others_.find({entry.file, above[-1]});
  if (known == others_.end()) {
    known = others_
                .emplace(std::pair(entry.file, above[-1]),
                         UnitReader::open(*entry.file, above[-1], UnitReader::Extent::whole))
                .first;
  }
  return known->second ? &*known->second : nullptr;
}

NameAndLine DefinitionReader::read(DieRef start) {
  constexpr int longest_chain = 8;  // LTO's clone of a C++ constructor takes 4; damage can make a loop.
  NameAndLine definition;
  std::optional<DieRef> entry = start;
  for (int step = 0; entry && step < longest_chain; ++step) {
    const UnitReader* unit = unit_of(*entry);
    const std::optional<Die> found = unit == nullptr ? std::nullopt : unit->read_at(entry->offset);
    if (!found) break;
    const Die& die = *found;
    if (definition.name.empty()) definition.name = unit->text(die[Attribute::name]);
    if (definition.linkage_name.empty()) definition.linkage_name = unit->text(die[Attribute::linkage_name]);
    if (definition.line == 0) definition.line = static_cast<std::uint32_t>(die[Attribute::decl_line].number);
    if (definition.file_table == nullptr && die[Attribute::decl_file]) {
      definition.file_table = unit;
      definition.file = die[Attribute::decl_file].number;
    }
    entry =
        unit->reference(die[die[Attribute::abstract_origin] ? Attribute::abstract_origin : Attribute::specification]);
  }
  return definition;
}

}  // namespace probeline
