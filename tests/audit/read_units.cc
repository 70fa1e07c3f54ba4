// readelf prints a line for each DIE, ` <DEPTH><OFFSET>: Abbrev Number: N (TAG)`, then one for each attribute.
#include <algorithm>
#include <cctype>
#include <map>
#include <optional>
#include <string>

#include "readers.h"
#include "text.h"

namespace audit {
namespace {

struct RangeEntry {
  enum class Kind { base, relative, absolute, end };
  Kind kind = Kind::end;
  Range range;
};
using RangeLists = std::map<std::uint64_t, RangeEntry>;

/// `LIST LOW HIGH` or `LIST <End of list>`. The entries of a list all have its offset, and are 16 bytes each.
void add_dwarf4_entry(std::string_view line, RangeLists& entries) {
  const std::uint64_t list = number(take_word(line), 16);
  RangeEntry& entry = entries[entries.contains(list) ? entries.rbegin()->first + 16 : list];
  if (contains(line, "End of list")) return;
  const Address low = number(take_word(line), 16);
  const Address high = number(take_word(line), 16);
  entry = low == UINT64_MAX ? RangeEntry{RangeEntry::Kind::base, {high, high}}
                            : RangeEntry{RangeEntry::Kind::relative, {low, high}};
}

RangeLists read_range_lists(std::istream& dwarfdump) {
  RangeLists entries;
  for (std::string line; std::getline(dwarfdump, line);) {
    if (line.size() > 9 && line[8] == ' ' && std::isxdigit(line[0]) != 0) add_dwarf4_entry(line, entries);
    const std::string_view kind = after(line, "[DW_RLE_");
    if (kind.empty()) continue;
    RangeEntry& entry = entries[number(line)];
    if (kind.starts_with("end_of_list")) continue;
    const Address first = number(after(kind, "]:"));
    if (kind.starts_with("base_address]")) {
      entry = {RangeEntry::Kind::base, {first, first}};
    } else if (kind.starts_with("offset_pair")) {
      entry = {RangeEntry::Kind::relative, {first, number(after(kind, ","))}};
    } else if (kind.starts_with("start_length")) {
      entry = {RangeEntry::Kind::absolute, {first, first + number(after(kind, ","))}};
    } else {
      throw std::runtime_error("unknown range entry: " + line);
    }
  }
  return entries;
}

struct Die {
  enum class Tag { unit, subprogram, instance };
  Tag tag = Tag::unit;
  std::uint64_t depth = 0;  ///< Lexical blocks do not count.
  std::string name;
  bool is_declaration = false;
  std::optional<std::uint64_t> origin, file, line, call_file, call_line, entry, low, size, ranges;

  void set(std::string_view attribute, std::string_view value) {
    if (attribute == "name") name = after_last(value, "): ");
    if (attribute == "declaration") is_declaration = true;
    if (attribute == "abstract_origin" || attribute == "specification") origin = number(after(value, "<"));
    if (attribute == "decl_file") file = number(value);
    if (attribute == "decl_line") line = number(value);
    if (attribute == "call_file") call_file = number(value);
    if (attribute == "call_line") call_line = number(value);
    if (attribute == "entry_pc") entry = number(value);
    if (attribute == "low_pc") low = number(value);
    if (attribute == "high_pc") size = number(value);
    if (attribute == "ranges") ranges = number(value);
  }
};

/// The DIEs that matter, by offset: the unit's own comes first.
using Unit = std::map<std::uint64_t, Die>;

std::optional<Die::Tag> tag_of(std::string_view line) {
  if (line.ends_with("(DW_TAG_subprogram)")) return Die::Tag::subprogram;
  if (line.ends_with("(DW_TAG_inlined_subroutine)")) return Die::Tag::instance;
  if (line.ends_with("(DW_TAG_compile_unit)")) return Die::Tag::unit;
  return std::nullopt;
}

std::vector<Range> ranges_of(const Die& die, Address base, const RangeLists& lists) {
  if (die.low && die.size) return {{*die.low, *die.low + *die.size}};
  if (!die.ranges) return {};
  std::vector<Range> ranges;
  auto at = lists.find(*die.ranges);
  if (at == lists.end()) throw std::runtime_error("no range list at " + std::to_string(*die.ranges));
  for (; at->second.kind != RangeEntry::Kind::end; ++at) {
    const auto [kind, range] = at->second;
    if (kind == RangeEntry::Kind::base) base = range.low;
    if (kind == RangeEntry::Kind::relative) ranges.push_back({base + range.low, base + range.high});
    if (kind == RangeEntry::Kind::absolute) ranges.push_back(range);
  }
  return ranges;
}

Line line_of(std::optional<std::uint64_t> file, std::optional<std::uint64_t> line, const FileTable& files) {
  return {file ? files.at(*file) : std::string_view{}, line.value_or(0)};
}

const Function* function_of(Die die, const Unit& unit, const FileTable& files, Facts& facts) {
  while (die.origin) {
    const Die& origin = unit.at(*die.origin);
    if (die.name.empty()) die.name = origin.name;
    if (!die.file) die.file = origin.file;
    if (!die.line) die.line = origin.line;
    die.origin = origin.origin;
  }
  return facts.define(die.name, line_of(die.file, die.line, files));
}

void add_unit(const Unit& unit, const FileTable& files, const RangeLists& lists, Facts& facts) {
  if (std::ranges::any_of(files, is_rust)) return;
  const Address base = unit.begin()->second.low.value_or(0);
  bool has_code = false;
  for (const auto& entry : unit) {
    const Die& die = entry.second;
    if (die.tag == Die::Tag::unit || die.is_declaration) continue;

    Scope scope{.depth = die.depth - 1,
                .function = function_of(die, unit, files, facts),
                .entry = 0,
                .call = line_of(die.call_file, die.call_line, files),
                .ranges = ranges_of(die, base, lists)};
    scope.entry = die.entry.value_or(die.low.value_or(scope.ranges.empty() ? 0 : scope.ranges.front().low));
    if (die.tag == Die::Tag::subprogram) {
      const bool is_linked = scope.entry >= facts.symbols.front().address;
      if (scope.depth != 0 && is_linked) throw std::runtime_error("nested functions are not supported: " + die.name);
      if (scope.depth != 0) continue;
      has_code = is_linked;
      if (has_code) facts.bodies.emplace_back();
    }
    if (has_code) facts.bodies.back().push_back(std::move(scope));
  }
}

}  // namespace

void read_units(std::istream& readelf, std::istream& range_lists, const std::vector<FileTable>& files, Facts& facts) {
  const RangeLists lists = read_range_lists(range_lists);
  std::size_t units = 0;
  Unit unit;
  const auto end_unit = [&] {
    if (!unit.empty()) add_unit(unit, files.at(units++), lists, facts);
    unit.clear();
  };

  Die* die = nullptr;
  std::vector<std::uint64_t> open_levels;
  for (std::string line; std::getline(readelf, line);) {
    if (line.starts_with(" <")) {
      const auto tag = tag_of(line);
      if (tag == Die::Tag::unit) end_unit();
      const std::uint64_t level = number(after(line, "<"));
      while (!open_levels.empty() && open_levels.back() >= level) open_levels.pop_back();
      die = nullptr;
      if (!tag) continue;
      die = &unit[number(after(line, "><"), 16)];
      die->tag = *tag;
      die->depth = open_levels.size();
      open_levels.push_back(level);
    } else if (die != nullptr) {
      std::string_view attribute = before(after(line, "DW_AT_"), ":");
      die->set(take_word(attribute), after(line, ": "));
    }
  }
  end_unit();
  // The linker keeps both sections in one order, which is what pairs a unit with its files.
  if (units != files.size()) throw std::runtime_error("the numbers of units and of line tables differ");
}

}  // namespace audit
