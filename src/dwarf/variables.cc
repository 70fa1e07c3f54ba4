#include "dwarf/variables.h"

#include <deque>
#include <set>

#include "dwarf/line_table.h"
#include "dwarf/locations.h"
#include "dwarf/types.h"
#include "dwarf/unit_reader.h"
#include "dwarf/unit_scan.h"

namespace probeline {
namespace {

Dwarf_Die origin_of(Dwarf_Die die) {
  for (int depth = 0; depth < deepest_nesting && dwarf_hasattr(&die, DW_AT_abstract_origin) != 0; ++depth)
    die = reference_of(die, DW_AT_abstract_origin).value_or(die);
  return die;
}

class DwarfVariables : public VariableSource {
 public:
  explicit DwarfVariables(DwarfTypes::FileOf file_of) : types_(std::move(file_of)) {}

  DwarfTypes& types() { return types_; }
  Variable read(Dwarf_Die die) {
    Dwarf_Die origin = origin_of(die);
    entries_.push_back({die});
    return {.source = this,
            .id = count_of(entries_) - 1,
            .name = name_of(die),
            .linkage_name = text_of(die, DW_AT_linkage_name),
            .line = static_cast<std::uint32_t>(number_of(die, DW_AT_decl_line).value_or(0)),
            .order = origin.addr,
            .source_unit = origin.cu,
            .is_parameter = dwarf_tag(&die) == DW_TAG_formal_parameter,
            .is_external = inherited_attribute(die, DW_AT_external).has_value(),
            .is_declaration = dwarf_hasattr(&origin, DW_AT_declaration) != 0};
  }

  Type type_of(std::uint32_t variable) override { return types_.of(entries_[variable].die); }

  const Locations& locations_of(std::uint32_t variable) override { return list_of(variable).locations; }

  Storage storage_of(std::uint32_t variable, std::size_t range) override {
    return compile_storage(list_of(variable), range, [this](Dwarf_Die target) {
      if (!pointees_.contains(target.addr)) pointees_.emplace(target.addr, read(target));
      return &pointees_.at(target.addr);
    });
  }

 private:
  struct Entry {
    Dwarf_Die die;
    std::optional<LocationList> list;
  };

  LocationList& list_of(std::uint32_t variable) {
    Entry& entry = entries_[variable];
    if (!entry.list) entry.list = read_locations(entry.die);
    return *entry.list;
  }

  DwarfTypes types_;
  std::deque<Entry> entries_;
  std::map<const void*, Variable> pointees_;
};

class LocalsReader {
 public:
  explicit LocalsReader(DwarfVariables& source) : source_(source) {}

  Locals read(Dwarf_Die function) {
    locals_ = {.function = source_.read(function), .blocks = {Block{}}};
    read_block(function, 0);
    if (const Dwarf_Die origin = origin_of(function); origin.addr != function.addr) read_block(origin, 0);
    return std::move(locals_);
  }

 private:
  void read_block(Dwarf_Die parent, std::uint32_t block) {
    each_child(parent, [&](Dwarf_Die child, int tag) {
      std::uint32_t last_call = 0;
      if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) {
        Variable variable = source_.read(child);
        variable.block = block;
        locals_.has_unnamed_parameter |= variable.is_parameter && variable.name.empty();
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

  DwarfVariables& source_;
  Locals locals_{};
  std::set<const void*> seen_;
};

/// Visits what is declared outside functions.
template <class Visit>
void each_in_file_scope(Dwarf_Die parent, int depth, std::set<const void*>& imported, const Visit& visit) {
  if (depth > deepest_nesting) return;
  each_child(parent, [&](Dwarf_Die child, int tag) {
    visit(child, tag);
    if (tag == DW_TAG_namespace) each_in_file_scope(child, depth + 1, imported, visit);
    auto unit = tag == DW_TAG_imported_unit ? reference_of(child, DW_AT_import) : std::nullopt;
    if (unit && dwarf_tag(&*unit) == DW_TAG_partial_unit && imported.insert(unit->addr).second)
      each_in_file_scope(*unit, depth + 1, imported, visit);
  });
}

/// libdw finds a split unit only by the path in its skeleton, so it gets strings in which that leads to our copy.
Buffer strings_with_path(const DwarfFile& file, std::string_view name, const Descriptor& copy) {
  const auto offset =
      reinterpret_cast<std::uintptr_t>(name.data()) - reinterpret_cast<std::uintptr_t>(file.str.all().data());
  if (offset >= file.str.size()) return file.str;
  std::vector<std::uint8_t> strings(file.str.size() + 32);
  fmt::format_to(&strings[offset], "/proc/self/fd/{}", copy.get());
  return Buffer(std::move(strings));
}

}  // namespace

struct VariableReader::OpenUnit {
  std::shared_ptr<Libdw> libdw;
  Dwarf_Die root;
  std::uint64_t window_start = 0;  ///< What libdw's offsets lack.
  std::map<std::uint64_t, Locals> locals;
  std::optional<std::multimap<std::string_view, Variable>> file_scope;
  std::multimap<std::string_view, Dwarf_Die> types_and_enumerators;
};

struct VariableReader::State {
  explicit State(DwarfTypes::FileOf file_of) : variables(std::move(file_of)) {}
  Result<std::shared_ptr<Libdw>> open_window(const DwarfFile& file, const Buffer& info, const Buffer& strings) {
    if (!sections) sections = TRY(Libdw::sections_of(file));
    if (file.alternate && !alternate) {
      Libdw::Sections shared = TRY(Libdw::sections_of(*file.alternate));
      // dwz may have moved nothing but strings, and libdw takes a file without units or lines for one without DWARF.
      if (file.alternate->info.empty()) shared[".debug_line"] = file.alternate->str;
      alternate = TRY(Libdw::open(*file.alternate->elf, std::move(shared)));
    }
    Libdw::Sections window = *sections;
    window[".debug_info"] = info;
    window[".debug_str"] = strings;
    std::shared_ptr<Libdw> libdw = TRY(Libdw::open(*file.elf, std::move(window)));
    if (alternate) libdw->set_alternate(alternate);
    return libdw;
  }

  std::optional<Libdw::Sections> sections;
  std::shared_ptr<Libdw> whole, alternate;
  std::map<std::uint64_t, OpenUnit> units;
  DwarfVariables variables;
};

VariableReader::VariableReader(const DwarfFile& file) : file_(file) {
  state_ = std::make_unique<State>([this](Dwarf_Die die) -> std::string {
    const auto unit = std::ranges::find(state_->units, die.cu, [](const auto& one) { return one.second.root.cu; });
    const auto reader = unit == state_->units.end()
                            ? fail(Error())
                            : UnitReader::open(file_, unit->first, UnitReader::Extent::root_only);
    const auto table = reader.and_then(LineTable::open);
    const std::uint64_t number = number_of(die, DW_AT_decl_file).value_or(UINT64_MAX);
    return table && number < table->files().size() ? table->path_of(table->files()[number]) : "";
  });
}
VariableReader::~VariableReader() = default;

// To reach a unit, libdw reads the header of each one before it, which takes 20 ms at the end of a kernel. A unit that
// refers to no other is shown to it as the only one.
Result<VariableReader::OpenUnit*> VariableReader::open(std::uint64_t offset) {
  if (const auto known = state_->units.find(offset); known != state_->units.end()) return &known->second;
  const UnitReader reader = TRY(UnitReader::open(file_, offset, UnitReader::Extent::whole));
  OpenUnit unit{};
  const Descriptor copy = reader.is_packaged() ? TRY(Libdw::file_of_its_own(*reader.file().elf)) : Descriptor();
  if (copy) {
    unit.libdw = TRY(state_->open_window(file_, file_.info, strings_with_path(file_, reader.split_name(), copy)));
  } else if (reader.refers_outside() || reader.is_split()) {
    if (!state_->whole) state_->whole = TRY(state_->open_window(file_, file_.info, file_.str));
    unit.libdw = state_->whole;
  } else {
    unit.window_start = offset;
    unit.libdw = TRY(state_->open_window(file_, file_.info.share(offset, reader.end() - offset), file_.str));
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
      return fail(ErrorKind::no_data, "Variables can be read from {} only where the compiler put it.",
                  reader.file().elf->path());
    unit.root = split;
  }
  return &state_->units.emplace(offset, std::move(unit)).first->second;
}

Result<const Locals*> VariableReader::locals(const Unit& unit, std::uint32_t scope) {
  OpenUnit& opened = *TRY(open(unit.offset));
  const std::uint64_t offset = unit.scopes[scope].die;
  if (const auto known = opened.locals.find(offset); known != opened.locals.end()) return &known->second;
  Dwarf_Die function;
  if (dwarf_offdie(dwarf_cu_getdwarf(opened.root.cu), offset - opened.window_start, &function) == nullptr)
    return fail(ErrorKind::damaged, "libdw cannot read the entry at {:#x} of {}.", offset, file_.elf->path());
  return &opened.locals.emplace(offset, LocalsReader(state_->variables).read(function)).first->second;
}

Result<const std::multimap<std::string_view, Variable>*> VariableReader::file_scope(std::uint64_t unit_offset) {
  OpenUnit& opened = *TRY(open(unit_offset));
  std::set<const void*> imported;
  if (opened.file_scope) return &*opened.file_scope;
  auto& found = opened.file_scope.emplace();
  each_in_file_scope(opened.root, 0, imported, [&](Dwarf_Die child, int tag) {
    if (tag == DW_TAG_variable && !name_of(child).empty()) found.emplace(name_of(child), state_->variables.read(child));
  });
  return &found;
}

Result<VariableReader::OpenUnit*> VariableReader::open_with_types(std::uint64_t offset) {
  OpenUnit* opened = TRY(open(offset));
  auto& named = opened->types_and_enumerators;
  if (!named.empty()) return opened;
  const auto add = [&](Dwarf_Die die, int /*tag*/) { named.emplace(name_of(die), die); };
  std::set<const void*> imported;
  each_in_file_scope(opened->root, 0, imported, [&](Dwarf_Die child, int tag) {
    if (is_named_type(tag) && dwarf_hasattr(&child, DW_AT_declaration) == 0) add(child, tag);
    if (tag == DW_TAG_enumeration_type) each_child(child, add);
  });
  return opened;
}

Result<std::optional<Type>> VariableReader::type_named(std::uint64_t unit_offset, const TypeName& name) {
  for (auto [one, end] = TRY(open_with_types(unit_offset))->types_and_enumerators.equal_range(name.name); one != end;
       ++one) {
    if (defines_type(dwarf_tag(&one->second), name)) return state_->variables.types().at(one->second);
  }
  return std::nullopt;
}

Result<std::optional<std::uint64_t>> VariableReader::enumerator_named(std::uint64_t unit_offset,
                                                                      std::string_view name) {
  std::optional<std::uint64_t> found;
  for (auto [one, end] = TRY(open_with_types(unit_offset))->types_and_enumerators.equal_range(name); one != end;
       ++one) {
    if (dwarf_tag(&one->second) == DW_TAG_enumerator) found = number_of(one->second, DW_AT_const_value);
  }
  return found;
}

}  // namespace probeline
