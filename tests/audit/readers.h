// Turning the output of nm, readelf and llvm-dwarfdump into facts.
#pragma once

#include <cstdint>
#include <istream>
#include <string_view>
#include <vector>

#include "facts.h"

namespace audit {

using FileTable = std::vector<std::string_view>;

/// Adds the code symbols of `nm --numeric-sort --print-size`.
void read_symbols(std::istream& nm, Facts& facts);

/// Adds the rows of `readelf --debug-dump=rawline`, and returns each unit's files. Needs the symbols.
std::vector<FileTable> read_line_tables(std::istream& readelf, Facts& facts);

/// Adds the functions and scopes of `readelf --debug-dump=info`. Range lists come from `llvm-dwarfdump -v
/// --debug-rnglists`, because readelf 2.40 prints only the first list of each unit.
void read_units(std::istream& readelf, std::istream& range_lists, const std::vector<FileTable>& files, Facts& facts);

/// Finds the trailing rows that no view reset gives away, because padding follows them. Needs finished facts.
void mark_rows_before_padding(Facts& facts);

}  // namespace audit
