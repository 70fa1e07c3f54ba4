#pragma once

#include <string>

#include "image/symbols.h"
#include "model/unit.h"

namespace probeline {

/// Between a symbol and its DWARF entry, GCC leaves at most a landing pad and two NOPs undescribed.
inline constexpr std::uint64_t longest_entry_padding = 16;

/// An address with the real function that holds it. Everything else about the address is worked out from this.
struct Position {
  LinkAddress address;
  const Symbol* symbol = nullptr;  ///< Never null.
  std::string symbol_name;
  bool is_in_piece = false;
  Unit::Shared unit;          ///< Null without debug information.
  std::uint32_t real = none;  ///< The scope of the real function; `none` in assembly that DWARF has only rows for.
  LinkAddress described;      ///< `address`, or the DWARF entry if the address is in the padding before it.

  std::uint64_t offset() const { return address - symbol->address; }
  /// The scope of the instruction, or `none`.
  std::uint32_t innermost() const { return real == none ? none : unit->innermost_at(real, described); }
  /// Gives the ranges of the real function, as far as DWARF describes one.
  std::span<const Range> ranges() const { return real == none ? std::span<const Range>() : unit->ranges_of(real); }
  /// The entry reaches from the symbol through the DWARF entry.
  bool is_at_entry() const;
  /// The file that `symbol@file` goes by, or `none`: the real function's, or else that of the row.
  std::uint32_t file() const;
  /// The real function's name, or the symbol's if DWARF has none.
  std::string function_name(std::uint32_t scope) const;
};

/// Fills in `real` and `described`, for a position whose other members are set.
void find_real_function(Position& position);

/// Spells the name as the source does, with its C++ or Rust scopes.
std::string function_name(const Unit& unit, const Function& function);

}  // namespace probeline
