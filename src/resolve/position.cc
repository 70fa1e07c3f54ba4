#include "resolve/position.h"

#include "image/demangle.h"

namespace probeline {
namespace {

/// Finds where DWARF starts to describe a symbol's code, if that is at or just after the symbol.
const Body* first_body_of(const Unit& unit, const Symbol& symbol) {
  const Body* body =
      std::ranges::lower_bound(unit.bodies, symbol.address, {}, [](const Body& b) { return b.range.low; });
  const bool is_near = body != unit.bodies.end() && symbol.holds(body->range.low) &&
                       body->range.low - symbol.address <= longest_entry_padding;
  return is_near ? body : nullptr;
}

}  // namespace

void find_real_function(Position& position) {
  position.described = position.address;
  if (!position.unit) return;
  position.real = position.unit->real_function_at(position.address);
  if (position.real != none) return;
  if (const Body* body = first_body_of(*position.unit, *position.symbol);
      body != nullptr && position.address < body->range.low) {
    position.real = static_cast<std::uint32_t>(body->scope);
    position.described = body->range.low;
  }
}

bool Position::is_at_entry() const {
  if (is_in_piece) return false;
  const Body* body = unit ? first_body_of(*unit, *symbol) : nullptr;
  return address == symbol->address || (body != nullptr && address <= body->range.low);
}

std::uint32_t Position::file() const {
  if (!unit) return none;
  if (real != none && unit->function_of(real).declaration.file != none) return unit->function_of(real).declaration.file;
  const auto rows = unit->rows_covering(described);
  return rows.empty() ? none : rows.back().file;
}

std::string Position::function_name(std::uint32_t scope) const {
  if (scope == none || unit->function_of(scope).name.size == 0) return symbol_name;
  // An assembly function can lie inside another, whose DWARF covers both.
  if (scope == real && unit->function_of(scope).declaration.line == 0 && unit->scopes[scope].entry < symbol->address &&
      !is_in_piece)
    return symbol_name;
  // GCC records no linkage name for a function with internal linkage, but its symbol has the scopes.
  const Function& function = unit->function_of(scope);
  const bool symbol_says_more = scope == real && function.linkage_name.size == 0 &&
                                symbol_name.size() > function.name.size + 2 &&
                                symbol_name.ends_with(fmt::format("::{}", unit->text(function.name)));
  return symbol_says_more ? symbol_name : probeline::function_name(*unit, function);
}

std::string function_name(const Unit& unit, const Function& function) {
  const std::string_view linkage_name = unit.text(function.linkage_name);
  if (is_mangled(linkage_name)) {
    if (std::string plain = demangle(linkage_name); plain != linkage_name) return plain;
  }
  return std::string(unit.text(function.name));
}

}  // namespace probeline
