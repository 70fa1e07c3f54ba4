// DWARF's location lists and expressions, compiled to the model's.
#pragma once

#include <functional>
#include <span>

#include "dwarf/libdw.h"
#include "model/variable.h"

namespace probeline {

/// The locations of one entry, as libdw has them.
struct LocationList {
  Locations locations;
  Dwarf_Attribute attribute{};
  std::vector<std::span<Dwarf_Op>> operations;  ///< Each range has its own, and a constant has none.
};

/// Of a variable; of a function, that of its frame base.
LocationList read_locations(Dwarf_Die entry);

/// Gives the variable of an entry that an implicit pointer leads to.
using VariableOf = std::function<const Variable*(Dwarf_Die)>;

Storage compile_storage(LocationList& list, std::size_t range, const VariableOf& variable_of);
/// These operations belong to no variable, as in the rule for a call frame. Null if they give no address.
Expression compile_address(std::span<Dwarf_Op> operations);

}  // namespace probeline
