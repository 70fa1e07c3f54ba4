// A line table is a header that lists directories and files, then a program for a small machine whose registers are
// one row. Each run of rows with ascending addresses is a sequence.
#include "dwarf/line_table.h"

#include "base/path.h"

namespace probeline {

class LineTable::RowDecoder {
 public:
  RowDecoder(const LineTable& table, const std::function<void(std::span<Row>)>& take) : table_(table), take_(take) {
    reset();
  }

  void step(Cursor& cursor) {
    const std::uint8_t opcode = cursor.u8();
    const std::size_t first_special = table_.operand_counts_.size() + 1;
    if (opcode >= first_special) {
      const auto special = static_cast<unsigned>(opcode - first_special);
      advance(special / table_.line_range_);
      line_ += static_cast<std::uint32_t>(table_.line_base_) + special % table_.line_range_;
      return emit();
    }
    switch (opcode) {
      case 0:
        return step_extended(cursor);
      case DW_LNS_copy:
        return emit();
      case DW_LNS_advance_pc:
        return advance(cursor.uleb());
      case DW_LNS_const_add_pc:
        return advance((255 - first_special) / table_.line_range_);
      case DW_LNS_fixed_advance_pc:  // The one way to move that keeps counting views.
        row_.address.value += cursor.u16();
        return;
      case DW_LNS_advance_line:
        line_ += static_cast<std::uint32_t>(cursor.sleb());
        return;
      case DW_LNS_set_file:
        row_.file = std::min<std::uint64_t>(cursor.uleb(), Row::no_file) & Row::no_file;
        return;
      case DW_LNS_set_column: {
        const std::uint64_t column = cursor.uleb();
        row_.column = (column <= Row::last_column ? column : 0) & Row::last_column;
        return;
      }
      case DW_LNS_negate_stmt:
        row_.is_statement = row_.is_statement == 0 ? 1 : 0;
        return;
      case DW_LNS_set_prologue_end:
        row_.ends_prologue = 1;
        return;
      default:
        for (unsigned left = table_.operand_counts_[opcode - 1]; left > 0; --left) cursor.uleb();
    }
  }

 private:
  void step_extended(Cursor& cursor) {
    Cursor operands(cursor.bytes(cursor.uleb()));
    const std::uint8_t opcode = operands.u8();
    if (opcode == DW_LNE_set_address) {
      row_.address = {operands.number(operands.remaining())};
      row_.view = 0;
    } else if (opcode == DW_LNE_end_sequence) {
      row_.ends_sequence = 1;
      emit();
      take_(sequence_);
      reset();
    }
  }

  void advance(std::uint64_t instructions) {
    row_.address.value += instructions * table_.instruction_size_;
    if (instructions != 0) row_.view = 0;
  }

  void emit() {
    row_.line = (line_ <= Row::last_line ? line_ : 0) & Row::last_line;
    sequence_.push_back(row_);
    if (row_.view < Row::last_view) ++row_.view;
    row_.ends_prologue = 0;
  }

  void reset() {
    sequence_.clear();
    line_ = 1;
    row_ = {.file = 1, .is_statement = table_.starts_as_statement_};
  }

  const LineTable& table_;
  const std::function<void(std::span<Row>)>& take_;
  std::vector<Row> sequence_;
  Row row_;
  std::uint32_t line_ = 1;
};

Failure LineTable::damaged(std::uint64_t at) const {
  return fail(ErrorKind::damaged, "The debug information in {} is damaged at byte {:#x} of .debug_line.",
              file_->elf->path(), at);
}

Result<LineTable> LineTable::open(const UnitReader& unit) {
  LineTable table;
  table.file_ = &unit.linked_file();
  const auto offset = unit.line_table();
  if (!offset) return table;
  Cursor cursor(table.file_->line.all(), *offset);
  Encoding encoding{.offset_size = enter_table(cursor)};
  encoding.version = cursor.u16();
  if (encoding.version >= 5) cursor.skip(2);  // The sizes of addresses and segment selectors.
  const std::uint64_t header_size = cursor.number(encoding.offset_size);
  table.program_ = cursor;
  table.program_.skip(header_size);
  cursor.limit(header_size);

  table.instruction_size_ = cursor.u8();
  if (encoding.version >= 4) cursor.skip(1);  // Operations per instruction, for VLIW machines.
  table.starts_as_statement_ = cursor.u8() != 0;
  table.line_base_ = cursor.read<std::int8_t>();
  table.line_range_ = cursor.u8();
  table.operand_counts_ = cursor.bytes(cursor.u8() - 1U);
  if (encoding.version >= 5) {
    table.read_tables(cursor, unit, encoding);
  } else {
    table.read_old_tables(cursor, unit);
  }
  if (cursor.failed() || encoding.version < 2 || encoding.version > 5 || table.line_range_ == 0)
    return table.damaged(*offset);
  return table;
}

void LineTable::read_tables(Cursor& cursor, const UnitReader& unit, const Encoding& encoding) {
  const auto read_entries = [&] {
    std::vector<std::pair<std::uint64_t, std::uint16_t>> columns(cursor.u8());
    for (auto& [content, form] : columns) {
      content = cursor.uleb();
      form = static_cast<std::uint16_t>(cursor.uleb());
    }
    const std::uint64_t count = cursor.uleb();
    if (count > cursor.remaining()) cursor.fail();
    std::vector<File> entries(cursor.failed() ? 0 : count);
    for (File& entry : entries) {
      for (const auto& [content, form] : columns) {
        Cursor before = cursor;
        const FormValue value = read_form(cursor, form, encoding);
        if (content == DW_LNCT_path) entry.name = unit.text(value, &file_->line);
        if (content == DW_LNCT_directory_index) entry.directory = value.number;
        if (content == DW_LNCT_MD5 && form == DW_FORM_data16) entry.md5 = before.read<Md5>();
      }
    }
    return entries;
  };
  for (const File& directory : read_entries()) directories_.push_back(directory.name);
  files_ = read_entries();
}

// Before DWARF 5, both tables count from 1, and directory 0 is the unit's own.
void LineTable::read_old_tables(Cursor& cursor, const UnitReader& unit) {
  directories_ = {unit.directory()};
  for (std::string_view name = cursor.text(); !name.empty(); name = cursor.text()) directories_.push_back(name);
  files_ = {File{}};
  for (std::string_view name = cursor.text(); !name.empty(); name = cursor.text()) {
    files_.push_back({name, cursor.uleb()});
    cursor.uleb();  // Its time and size.
    cursor.uleb();
  }
}

std::string LineTable::path_of(const File& file) const {
  if (file.directory >= directories_.size()) return normal_path(file.name);
  const std::string path = join_path(directories_[file.directory], file.name);
  // A relative directory of compilation comes from -fdebug-prefix-map, which made the other directories relative to the
  // top of the source tree, not to it. Debian's kernel would else have `debian/build/.../fs/open.c`.
  const bool is_from_compilation = file.directory != 0 && (directories_[0].starts_with('/') || path.starts_with(".."));
  return normal_path(is_from_compilation ? join_path(directories_[0], path) : path);
}

Result<void> LineTable::read_rows(const std::function<void(std::span<Row>)>& take) const {
  RowDecoder decoder(*this, take);
  Cursor cursor = program_;
  while (!cursor.at_end()) decoder.step(cursor);
  if (cursor.failed()) return damaged(cursor.offset());
  return {};
}

}  // namespace probeline
