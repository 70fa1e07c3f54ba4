// Fills the model's variables from DWARF. No type of libdw shows here.
#pragma once

#include <map>
#include <memory>

#include "dwarf/dwarf_file.h"
#include "model/variable.h"

namespace probeline {

class VariableReader {
 public:
  explicit VariableReader(const DwarfFile& file);
  ~VariableReader();

  Result<const Locals*> locals(const Unit& unit, std::uint32_t scope);
  /// Gives the variables outside functions, by name.
  Result<const std::multimap<std::string_view, Variable>*> file_scope(std::uint64_t unit_offset);
  /// These look at what the unit defines outside functions.
  Result<std::optional<Type>> type_named(std::uint64_t unit_offset, const TypeName& name);
  Result<std::optional<std::uint64_t>> enumerator_named(std::uint64_t unit_offset, std::string_view name);

 private:
  struct OpenUnit;
  struct State;

  Result<OpenUnit*> open(std::uint64_t offset);
  Result<OpenUnit*> open_with_types(std::uint64_t offset);

  const DwarfFile& file_;
  std::unique_ptr<State> state_;
};

}  // namespace probeline
