#include "dwarf/unit_scan.h"

#include <unordered_map>

#include "base/path.h"
#include "base/text.h"
#include "dwarf/definitions.h"
#include "dwarf/line_table.h"
#include "dwarf/unit_builder.h"

namespace probeline {
namespace {

constexpr auto is_scope_tag = [](const Abbreviation& entry) {
  return entry.tag == DW_TAG_subprogram || entry.tag == DW_TAG_inlined_subroutine;
};
constexpr auto ignore_depth = [](std::uint32_t /*depth*/) {};

bool has_addresses(const Die& die) {
  return die[Attribute::low_pc] || die[Attribute::ranges] || die[Attribute::entry_pc];
}

/// A number for each entry of a unit's own file and its dwz file.
std::uint64_t key_of(DieRef entry, const UnitReader& unit) {
  return entry.offset * 2 + (entry.file == &unit.file() ? 0 : 1);
}

class UnitScan {
 public:
  UnitScan(const UnitReader& unit, std::string_view source_root)
      : unit_(unit), source_root_(source_root), definitions_(unit) {}

  Result<Unit> run() {
    const FileTable& own = file_table(unit_);
    if (!own.table) return fail(own.table.error());
    TRY(unit_.walk(
        is_scope_tag, [this](const Die& die) { visit(die); },
        [this](std::uint32_t depth) {
          if (!open_.empty() && open_.back().depth + 1 == depth) open_.pop_back();
        }));
    TRY(own.table->read_rows([this](std::span<Row> sequence) { add_sequence(sequence); }));
    if (unit_.is_go()) builder_.declare_functions_by_first_rows();
    return builder_.finish();
  }

 private:
  /// A function or instance whose children are being read. `scope` is `none` if it has no code.
  struct Open {
    std::uint32_t depth;
    std::uint32_t scope;
  };
  struct FileTable {
    Result<LineTable> table;
    std::vector<std::uint32_t> numbers;  ///< The builder's, of the files that were used so far.
  };

  void visit(const Die& die) {
    const bool is_instance = die.tag == DW_TAG_inlined_subroutine;
    const std::uint32_t parent = is_instance && !open_.empty() ? open_.back().scope : none;
    const bool is_nested = !is_instance && !open_.empty();
    open_.push_back({die.depth, none});
    if (is_instance ? parent == none : die[Attribute::declaration] && !has_addresses(die)) return;

    Scope scope{.die = die.offset, .function = function_number(definition_of(unit_, die)), .parent = parent};
    if (is_nested) builder_.mark_nested(scope.function);
    ranges_.clear();
    unit_.read_ranges(die, ranges_);
    if (is_instance) {
      scope.call = {file_number(unit_, die[Attribute::call_file]),
                    static_cast<std::uint32_t>(die[Attribute::call_line].number)};
      if (const std::uint64_t column = die[Attribute::call_column].number; column <= Row::last_column)
        scope.call_column = static_cast<std::uint8_t>(column);
    } else {
      std::erase_if(ranges_,
                    [this](const Range& range) { return range.empty() || !unit_.linked_file().is_code(range.low); });
      if (ranges_.empty()) return;
    }
    // Not the lowest range: that may be the cold part. A constant DW_AT_entry_pc counts from the first one.
    const FormValue entry = die[Attribute::entry_pc];
    scope.has_entry = unit_.address(entry) || !ranges_.empty();
    scope.entry = unit_.address(entry).value_or(ranges_.empty() ? LinkAddress{} : ranges_.front().low + entry.number);
    scope.entry_view = static_cast<std::uint16_t>(die[Attribute::entry_view].number);
    open_.back().scope = builder_.add_scope(scope, ranges_);
  }

  std::uint32_t function_number(DieRef entry) {
    const auto [known, is_new] = functions_.try_emplace(key_of(entry, unit_));
    if (!is_new) return known->second;
    const NameAndLine found = definitions_.read(entry);
    const std::uint32_t file =
        found.file_table == nullptr ? none : file_number(*found.file_table, {DW_FORM_udata, found.file});
    // Clang defines a lambda at the top of the unit; only its mangled name says that it is local.
    const bool is_local = found.linkage_name.starts_with("_ZZ") || found.name.starts_with("{closure");
    return known->second = builder_.add_function(found.name, found.linkage_name, {file, found.line}, is_local);
  }

  FileTable& file_table(const UnitReader& unit) {
    auto known = file_tables_.find(&unit);
    if (known == file_tables_.end()) {
      known = file_tables_.emplace(&unit, FileTable{LineTable::open(unit)}).first;
      if (known->second.table) known->second.numbers.resize(known->second.table->files().size(), none);
    }
    return known->second;
  }

  std::uint32_t file_number(const UnitReader& unit, FormValue index) {
    FileTable& files = file_table(unit);
    if (!index || index.number >= files.numbers.size()) return none;
    std::uint32_t& number = files.numbers[index.number];
    if (const LineTable::File& file = files.table->files()[index.number]; number == none && !file.name.empty()) {
      std::string path = files.table->path_of(file);
      // dwz's partial units have no directory of their own.
      if (unit.directory().empty() && unit_.directory().starts_with('/'))
        path = normal_path(join_path(unit_.directory(), path));
      if (!path.starts_with('/')) path.erase(0, patched_tree_prefix(path));
      number = builder_.add_file(path, hidden_prefix(path), file.md5);
    }
    return number;
  }

  /// Debian builds its real-time kernel from a patched copy of the tree, which no package has under that name.
  static std::size_t patched_tree_prefix(std::string_view path) {
    constexpr std::string_view copy = "debian/build/source_rt/";
    return contains(path, copy) ? path.find(copy) + copy.size() : 0;
  }

  std::size_t hidden_prefix(std::string_view path) const {
    if (const std::size_t prefix = patched_tree_prefix(path)) return prefix;
    // Debian builds its kernels below the source tree, and makes the paths relative in C units only.
    const std::string_view debian_tree = unit_.directory().substr(0, unit_.directory().find("/debian/build/"));
    for (const std::string_view root : {source_root_, unit_.directory(), debian_tree}) {
      if (root.starts_with('/') && path.starts_with(root) && path.substr(root.size()).starts_with('/'))
        return root.size() + 1;
    }
    return 0;
  }

  void add_sequence(std::span<Row> sequence) {
    if (!unit_.linked_file().is_code(sequence.front().address)) return;
    std::uint32_t index = none;
    std::uint32_t number = none;
    for (Row& row : sequence) {
      if (row.file != index) number = file_number(unit_, {DW_FORM_udata, index = row.file});
      row.file = std::min(number, Row::no_file) & Row::no_file;
    }
    builder_.add_sequence(sequence);
  }

  const UnitReader& unit_;
  std::string_view source_root_;
  DefinitionReader definitions_;
  UnitBuilder builder_;
  std::vector<Open> open_;
  std::vector<Range> ranges_;
  std::unordered_map<std::uint64_t, std::uint32_t> functions_;
  std::map<const UnitReader*, FileTable> file_tables_;
};

}  // namespace

Result<Unit> scan_unit(const DwarfFile& file, std::uint64_t offset, std::string_view source_root) {
  const UnitReader reader = TRY(UnitReader::open(file, offset, UnitReader::Extent::whole));
  Unit unit = reader.may_have_code() ? TRY(UnitScan(reader, source_root).run()) : Unit();
  unit.offset = offset;
  return unit;
}

Result<void> scan_kernel_function_names(const DwarfFile& file, std::uint64_t offset, const NameSink& take) {
  const UnitReader unit = TRY(UnitReader::open(file, offset, UnitReader::Extent::whole));
  if (!unit.is_c() || unit.refers_outside() || file.alternate) return scan_function_names(file, offset, take);
  const auto is_definition = [](const Abbreviation& entry) {
    return entry.tag == DW_TAG_subprogram && entry.has_name && !entry.is_declaration;
  };
  return unit.walk<UnitReader::Children::skip>(
      is_definition, [&](const Die& die) { take(search_key(unit.text(die[Attribute::name]))); }, ignore_depth);
}

Result<void> scan_function_names(const DwarfFile& file, std::uint64_t offset, const NameSink& take) {
  const UnitReader unit = TRY(UnitReader::open(file, offset, UnitReader::Extent::whole));
  if (!unit.may_have_code()) return {};
  std::vector<std::uint64_t> keys;
  const auto visit = [&](const Die& die) {
    if (has_addresses(die)) keys.push_back(key_of(definition_of(unit, die), unit));
  };
  TRY(unit.walk(is_scope_tag, visit, ignore_depth));
  sort_unique(keys);
  DefinitionReader definitions(unit);
  for (const std::uint64_t key : keys) {
    take(search_key(definitions.read({key % 2 == 0 ? &unit.file() : unit.file().alternate.get(), key / 2}).name));
  }
  return {};
}

Result<void> scan_variable_names(const DwarfFile& file, std::uint64_t offset, const NameSink& take) {
  const UnitReader unit = TRY(UnitReader::open(file, offset, UnitReader::Extent::whole));
  DefinitionReader definitions(unit);
  std::uint32_t function_depth = 0;
  const auto visit = [&](const Die& die) {
    if (function_depth != 0) return;
    if (die.tag == DW_TAG_subprogram) {
      function_depth = die.depth;
    } else if (die[Attribute::location] || die[Attribute::const_value]) {
      take(definitions.read({&unit.file(), die.offset}).name);
    }
  };
  return unit.walk(
      [](const Abbreviation& entry) { return entry.tag == DW_TAG_variable || entry.tag == DW_TAG_subprogram; }, visit,
      [&](std::uint32_t depth) {
        if (depth == function_depth + 1) function_depth = 0;
      });
}

// C++ needs no keyword.
bool is_named_type(int tag) {
  return tag == DW_TAG_typedef || tag == DW_TAG_base_type || tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
         tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

bool defines_type(int tag, const TypeName& name) {
  return is_named_type(tag) && !(name.is_tag && (tag == DW_TAG_typedef || tag == DW_TAG_base_type));
}

Result<std::optional<std::uint64_t>> scan_for_type(const DwarfFile& file, std::uint64_t offset, const TypeName& name,
                                                   bool only_in_c, const NameSink& take) {
  const UnitReader unit = TRY(UnitReader::open(file, offset, UnitReader::Extent::whole));
  std::optional<std::uint64_t> line;
  if (only_in_c && !unit.is_c()) return line;
  TRY(unit.walk<UnitReader::Children::skip>(
      [](const Abbreviation& abbreviation) { return is_named_type(abbreviation.tag); },
      [&](const Die& die) {
        const std::string_view own = unit.text(die[Attribute::name]);
        take(own);
        if (own == name.name && !die[Attribute::declaration] && defines_type(die.tag, name))
          line = die[Attribute::decl_line].number;
      },
      ignore_depth));
  return line;
}

Result<void> scan_file_names(const DwarfFile& file, std::uint64_t offset, const NameSink& take) {
  const UnitReader unit = TRY(UnitReader::open(file, offset, UnitReader::Extent::root_only));
  if (!unit.may_have_code()) return {};
  const LineTable table = TRY(LineTable::open(unit));
  for (const LineTable::File& entry : table.files()) take(base_name(entry.name));
  return {};
}

std::string_view search_key(std::string_view name) {
  if (std::ranges::all_of(name, [](char c) { return is_word_character(c); })) return name;
  std::size_t start = 0;
  std::size_t end = name.size();
  int depth = 0;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const std::string_view rest = name.substr(at);
    // What follows `operator` is not brackets, and may have `::` of its own. All operators share one key.
    if (at == start && rest.starts_with("operator") && rest.size() > 8 && !is_word_character(rest[8]))
      return rest.substr(0, 8);
    if (contains_any(rest.substr(0, 1), "<([")) {
      if (depth++ == 0) end = std::min(end, at);
    } else if (contains_any(rest.substr(0, 1), ">)]")) {
      depth = std::max(depth - 1, 0);
    } else if (depth == 0 && rest.starts_with("::")) {
      start = ++at + 1;
      end = name.size();
    }
  }
  return name.substr(start, end - start);
}

}  // namespace probeline
