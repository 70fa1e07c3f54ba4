#include "dwarf/variables.h"

#include <set>

#include "dwarf/unit_reader.h"

namespace probeline {
namespace {

Dwarf_Die origin_of(Dwarf_Die die) {
  for (int depth = 0; depth < deepest_nesting && dwarf_hasattr(&die, DW_AT_abstract_origin) != 0; ++depth)
    die = reference_of(die, DW_AT_abstract_origin).value_or(die);
  return die;
}

Variable read_variable(Dwarf_Die die) {
  Dwarf_Die origin = origin_of(die);
  return {.die = die,
          .name = name_of(die),
          .line = static_cast<std::uint32_t>(number_of(die, DW_AT_decl_line).value_or(0)),
          .order = origin.addr,
          .is_parameter = dwarf_tag(&die) == DW_TAG_formal_parameter,
          .is_external = dwarf_hasattr_integrate(&die, DW_AT_external) != 0,
          .is_declaration = dwarf_hasattr(&origin, DW_AT_declaration) != 0};
}

class LocalsReader {
 public:
  Locals read(Dwarf_Die function) {
    locals_ = {.function = function, .blocks = {Block{}}};
    read_block(function, 0);
    if (const Dwarf_Die origin = origin_of(function); origin.addr != function.addr) read_block(origin, 0);
    return std::move(locals_);
  }

 private:
  void read_block(Dwarf_Die parent, std::uint32_t block) {
    each_child(parent, [&](Dwarf_Die child, int tag) {
      std::uint32_t last_call = 0;
      if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
        Variable variable = read_variable(child);
        variable.block = block;
        const bool is_new = seen_.insert(origin_of(child).addr).second;
        if (!variable.name.empty() && (is_new || dwarf_hasattr(&child, DW_AT_location) != 0))
          locals_.variables.push_back(variable);
      } else if (tag == DW_TAG_inlined_subroutine) {
        last_call = static_cast<std::uint32_t>(number_of(child, DW_AT_call_line).value_or(0));
      } else if (tag == DW_TAG_lexical_block && locals_.blocks[block].depth < deepest_nesting) {
        const std::uint32_t inner = add_block(child, locals_.blocks[block].depth + 1);
        read_block(child, inner);
        last_call = locals_.blocks[inner].last_call_line;
      }
      locals_.blocks[block].last_call_line = std::max(locals_.blocks[block].last_call_line, last_call);
    });
  }

  std::uint32_t add_block(Dwarf_Die die, std::uint32_t depth) {
    Block& block = locals_.blocks.emplace_back(Block{depth});
    Dwarf_Addr base = 0;
    Dwarf_Addr low = 0;
    Dwarf_Addr high = 0;
    for (std::ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &low, &high)) > 0;)
      block.ranges.push_back({{low}, {high}});
    return count_of(locals_.blocks) - 1;
  }

  Locals locals_{};
  std::set<const void*> seen_;
};

void read_file_scope(Dwarf_Die parent, int depth, std::set<const void*>& imported,
                     std::multimap<std::string_view, Variable>& found) {
  if (depth > deepest_nesting) return;
  each_child(parent, [&](Dwarf_Die child, int tag) {
    if (tag == DW_TAG_variable && !name_of(child).empty()) found.emplace(name_of(child), read_variable(child));
    if (tag == DW_TAG_namespace) read_file_scope(child, depth + 1, imported, found);
    auto unit = tag == DW_TAG_imported_unit ? reference_of(child, DW_AT_import) : std::nullopt;
    if (unit && dwarf_tag(&*unit) == DW_TAG_partial_unit && imported.insert(unit->addr).second)
      read_file_scope(*unit, depth + 1, imported, found);
  });
}

}  // namespace

bool is_from_same_unit(Dwarf_Die a, Dwarf_Die b) { return origin_of(a).cu == origin_of(b).cu; }

Result<std::shared_ptr<Libdw>> VariableReader::open_window(const Buffer& info) {
  if (!sections_) sections_ = TRY(Libdw::sections_of(file_));
  if (file_.alternate && !alternate_) {
    Libdw::Sections shared = TRY(Libdw::sections_of(*file_.alternate));
    // dwz may have moved nothing but strings, and libdw takes a file without units or lines for one without DWARF.
    if (file_.alternate->info.empty()) shared[".debug_line"] = file_.alternate->str;
    alternate_ = TRY(Libdw::open(*file_.alternate->elf, std::move(shared)));
  }
  Libdw::Sections sections = *sections_;
  sections[".debug_info"] = info;
  std::shared_ptr<Libdw> libdw = TRY(Libdw::open(*file_.elf, std::move(sections)));
  if (alternate_) libdw->set_alternate(alternate_);
  return libdw;
}

// To reach a unit, libdw reads the header of each one before it, which takes 20 ms at the end of a kernel. A unit that
// refers to no other is shown to it as the only one.
Result<VariableReader::OpenUnit*> VariableReader::open(std::uint64_t offset) {
  if (const auto known = units_.find(offset); known != units_.end()) return &known->second;
  const UnitReader reader = TRY(UnitReader::open(file_, offset, UnitReader::Extent::whole));
  OpenUnit unit{};
  if (reader.refers_outside() || reader.is_split()) {
    if (!whole_) whole_ = TRY(open_window(file_.info));
    unit.libdw = whole_;
  } else {
    unit.window_start = offset;
    unit.libdw = TRY(open_window(file_.info.share(offset, reader.end() - offset)));
  }
  const std::uint64_t start = offset - unit.window_start;
  Dwarf_Off next = 0;
  std::size_t header_size = 0;
  if (dwarf_nextcu(unit.libdw->get(), start, &next, &header_size, nullptr, nullptr, nullptr) != 0 ||
      dwarf_offdie(unit.libdw->get(), start + header_size, &unit.root) == nullptr)
    return reader.damaged(offset);
  if (reader.is_split()) {
    Dwarf_Die split{};
    dwarf_cu_info(unit.root.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
    if (split.addr == nullptr)
      return fail(ENODATA, "Variables can be read from {} only where the compiler put it.", reader.file().elf->path());
    unit.root = split;
  }
  return &units_.emplace(offset, std::move(unit)).first->second;
}

Result<const Locals*> VariableReader::locals(const Unit& unit, std::uint32_t scope) {
  OpenUnit& opened = *TRY(open(unit.offset));
  const std::uint64_t offset = unit.scopes[scope].die;
  if (const auto known = opened.locals.find(offset); known != opened.locals.end()) return &known->second;
  Dwarf_Die function;
  if (dwarf_offdie(dwarf_cu_getdwarf(opened.root.cu), offset - opened.window_start, &function) == nullptr)
    return fail(EBADMSG, "libdw cannot read the entry at {:#x} of {}.", offset, file_.elf->path());
  return &opened.locals.emplace(offset, LocalsReader().read(function)).first->second;
}

Result<const std::multimap<std::string_view, Variable>*> VariableReader::file_scope(std::uint64_t unit_offset) {
  OpenUnit& opened = *TRY(open(unit_offset));
  std::set<const void*> imported;
  if (!opened.file_scope) read_file_scope(opened.root, 0, imported, opened.file_scope.emplace());
  return &*opened.file_scope;
}

}  // namespace probeline
