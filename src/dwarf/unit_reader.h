#pragma once

#include <dwarf.h>

#include <optional>

#include "dwarf/abbreviations.h"
#include "dwarf/dwarf_file.h"

namespace probeline {

struct DieRef {
  const DwarfFile* file = nullptr;
  std::uint64_t offset = 0;
};

struct Die {
  std::uint64_t offset = 0;
  std::uint16_t tag = 0;
  std::uint32_t depth = 0;  ///< 1 for a child of the unit's root.
  Attributes attributes;

  FormValue operator[](Attribute attribute) const { return attributes[attribute]; }
};

/// Reads the entries of one unit, and gives their stored values a meaning.
class UnitReader {
 public:
  enum class Extent { root_only, whole };
  /// This says whether a walk goes into the entries that it visits.
  enum class Children { walk, skip };

  /// For a skeleton, `whole` goes on to the split unit in its .dwo file.
  static Result<UnitReader> open(const DwarfFile& file, std::uint64_t offset, Extent extent);

  /// The file that holds the entries.
  const DwarfFile& file() const { return *file_; }
  /// The linked file, which holds the addresses and the line table.
  const DwarfFile& linked_file() const { return *linked_file_; }
  const Encoding& encoding() const { return encoding_; }
  std::uint64_t offset() const { return offset_; }
  std::uint64_t end() const { return bytes_.size(); }
  bool is_c() const { return is_c_; }
  bool is_go() const { return is_go_; }
  bool is_split() const { return split_file_ != nullptr; }
  bool is_packaged() const { return is_split() && split_file_->elf->path().ends_with(".dwp"); }
  /// That of its .dwo file, as the skeleton has it.
  std::string_view split_name() const { return split_name_; }
  bool refers_outside() const { return abbreviations_.refers_outside(); }
  /// Type units and the units that dwz makes have no code of their own.
  bool may_have_code() const { return may_have_code_; }
  std::string_view directory() const { return directory_; }
  std::optional<std::uint64_t> line_table() const { return line_table_; }
  const std::vector<Range>& unit_ranges() const { return unit_ranges_; }

  std::optional<Die> read_at(std::uint64_t offset) const;

  /// Calls `visit(die)` for each entry whose abbreviation `wants` accepts, in order, and `leave(depth)` at the end of
  /// each list of children. In a C unit it jumps over the children of other entries, except for blocks.
  template <Children children = Children::walk, class Wants, class Visit, class Leave>
  Result<void> walk(Wants wants, Visit visit, Leave leave) const;

  /// `in_place` is the section that DW_FORM_string points into, if not .debug_info.
  std::string_view text(FormValue value, const Buffer* in_place = nullptr) const;
  std::optional<LinkAddress> address(FormValue value) const;
  std::optional<DieRef> reference(FormValue value) const;
  /// Appends an entry's ranges as they are listed, empty ones too.
  void read_ranges(const Die& die, std::vector<Range>& ranges) const;

  Failure damaged(std::uint64_t at) const;

 private:
  Result<Die> read_header_and_root(const DwarfFile& file, std::uint64_t offset, Extent extent);
  Result<void> go_to_split_unit(const Die& skeleton);
  LinkAddress indexed_address(std::uint64_t index) const;
  void read_range_list(std::uint64_t offset, std::vector<Range>& ranges) const;
  void read_old_range_list(std::uint64_t offset, std::vector<Range>& ranges) const;

  const DwarfFile* file_ = nullptr;
  const DwarfFile* linked_file_ = nullptr;
  DwarfFile::Shared split_file_;
  Bytes bytes_;  ///< .debug_info up to the unit's end.
  std::uint64_t offset_ = 0;
  std::uint64_t first_child_ = 0;
  Encoding encoding_;
  Abbreviations abbreviations_;
  bool may_have_code_ = false;
  bool is_c_ = false, is_go_ = false;
  std::uint64_t dwo_id_ = 0;
  std::string_view directory_, split_name_;
  std::optional<std::uint64_t> line_table_;
  std::vector<Range> unit_ranges_;
  LinkAddress base_address_;
  std::uint64_t str_offsets_base_ = 0;
  std::uint64_t addr_base_ = 0;
  std::uint64_t ranges_base_ = 0;
};

template <UnitReader::Children children, class Wants, class Visit, class Leave>
Result<void> UnitReader::walk(Wants wants, Visit visit, Leave leave) const {
  constexpr std::uint32_t deepest = 1024;  // Heavily inlined C++ and Rust reach about 100.
  constexpr std::uint64_t look_ahead = 2048;
  std::uint64_t prefetched = first_child_;
  Cursor cursor(bytes_, first_child_);
  for (std::uint32_t depth = 1; depth > 0 && !cursor.at_end();) {
    const std::uint64_t offset = cursor.offset();
    // The walk jumps ahead too unevenly for the processor to foresee, and would wait for memory half of its time.
    for (; prefetched < std::min(offset + look_ahead, end()); prefetched += 64)
      __builtin_prefetch(bytes_.data() + prefetched);
    const std::uint64_t code = cursor.uleb();
    if (code == 0) {
      leave(depth--);
      continue;
    }
    const Abbreviation* abbreviation = abbreviations_.find(code);
    if (abbreviation == nullptr || depth > deepest) return damaged(offset);
    std::uint64_t sibling = 0;
    if (wants(*abbreviation)) {
      Die die;
      die.offset = offset;
      die.tag = abbreviation->tag;
      die.depth = depth;
      abbreviations_.read(*abbreviation, cursor, die.attributes);
      visit(die);
      if (!abbreviation->has_children) leave(depth + 1);
      if (children == Children::skip && die[Attribute::sibling].form == DW_FORM_ref4)
        sibling = die[Attribute::sibling].number;
    } else {
      sibling = abbreviations_.skip(*abbreviation, cursor);
    }
    if (is_c_ && offset_ + sibling > offset && abbreviation->tag != DW_TAG_lexical_block) {
      cursor.seek(offset_ + sibling);
      prefetched = std::max(prefetched, cursor.offset());
      continue;
    }
    if (abbreviation->has_children) ++depth;
  }
  if (cursor.failed()) return damaged(cursor.offset());
  return {};
}

}  // namespace probeline
