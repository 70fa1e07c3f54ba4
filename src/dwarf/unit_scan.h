// The passes over one unit's entries.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "dwarf/dwarf_file.h"
#include "model/type.h"
#include "model/unit.h"

namespace probeline {

/// Paths are shown without `source_root`, or else without the unit's directory.
Result<Unit> scan_unit(const DwarfFile& file, std::uint64_t offset, std::string_view source_root);

using NameSink = std::function<void(std::string_view)>;

/// The functions that have code in the unit, inlined or not, by `search_key`.
Result<void> scan_function_names(const DwarfFile& file, std::uint64_t offset, const NameSink& take);
/// This finds a few more names, twice as fast. It does not look inside functions, where a kernel defines no others.
Result<void> scan_kernel_function_names(const DwarfFile& file, std::uint64_t offset, const NameSink& take);
/// The variables that the unit defines outside functions.
Result<void> scan_variable_names(const DwarfFile& file, std::uint64_t offset, const NameSink& take);
/// The base names in its file table.
Result<void> scan_file_names(const DwarfFile& file, std::uint64_t offset, const NameSink& take);

bool is_named_type(int tag);
/// Whether an entry with this tag is of the kind that the name means.
bool defines_type(int tag, const TypeName& name);
/// The line at which the unit defines a type outside functions, if it does. `take` hears the name of each type.
Result<std::optional<std::uint64_t>> scan_for_type(const DwarfFile& file, std::uint64_t offset, const TypeName& name,
                                                   bool only_in_c, const NameSink& take);

/// A function's own name, without scopes, template arguments and parameters: `f` of `n::W<int>::f<char>(int)`.
std::string_view search_key(std::string_view name);

}  // namespace probeline
