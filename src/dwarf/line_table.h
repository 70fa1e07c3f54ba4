#pragma once

#include <functional>
#include <string>
#include <vector>

#include "dwarf/unit_reader.h"
#include "model/unit.h"

namespace probeline {

/// A unit's line table. Not libdw's, whose rows lose their sequence and their view: without the first, rows of
/// discarded code cannot be told from live ones, and without the second, a variable's value is ambiguous.
class LineTable {
 public:
  struct File {
    std::string_view name;
    std::uint64_t directory = 0;
    Md5 md5{};
  };

  /// Reads the header only. A unit without a table gets an empty one.
  static Result<LineTable> open(const UnitReader& unit);

  /// Rows and DW_AT_decl_file have indices into these.
  const std::vector<File>& files() const { return files_; }
  const std::vector<std::string_view>& directories() const { return directories_; }
  /// The path has its directories, and no `.` or `..`.
  std::string path_of(const File& file) const;

  /// Calls `take` with the rows of each sequence.
  Result<void> read_rows(const std::function<void(std::span<Row>)>& take) const;

 private:
  void read_tables(Cursor& cursor, const UnitReader& unit, const Encoding& encoding);
  void read_old_tables(Cursor& cursor, const UnitReader& unit);
  Failure damaged(std::uint64_t at) const;
  class RowDecoder;

  const DwarfFile* file_ = nullptr;
  std::vector<std::string_view> directories_;
  std::vector<File> files_;
  Cursor program_{Bytes{}};
  Bytes operand_counts_;
  std::uint8_t instruction_size_ = 1;
  bool starts_as_statement_ = true;
  std::int8_t line_base_ = 0;
  std::uint8_t line_range_ = 1;
};

}  // namespace probeline
