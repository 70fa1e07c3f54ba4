#include "resolve/globals.h"

#include <dwarf.h>

#include "image/imports.h"
#include "resolve/machine_state.h"

namespace probeline {
namespace {

std::string_view symbol_name_of(const Variable& variable) {
  Dwarf_Die die = variable.die;
  Dwarf_Attribute attribute;
  const char* linkage_name = dwarf_formstring(dwarf_attr_integrate(&die, DW_AT_linkage_name, &attribute));
  return linkage_name == nullptr ? variable.name : linkage_name;
}

Result<Expression> address_of_symbol(const Resolver& resolver, std::string_view name) {
  for (const Symbol* symbol : resolver.symbols().family(name)) {
    if (symbol->is_global && without_version(resolver.symbols().name(*symbol)) == name)
      return static_address_in(resolver.image(), symbol->address);
  }
  if (resolver.kernel() != nullptr) return address_of_symbol(*resolver.kernel(), name);
  return fail(ENOENT, "it is declared here, and defined outside {}", resolver.image().name);
}

Storage in_memory(const Result<Expression>& address) {
  return address ? Storage{{Piece::Kind::memory, *address}} : missing_storage(address.error());
}

}  // namespace

Fetch fetch_global(Resolver& resolver, const Variable& variable) {
  const Type type = Type::of(variable.die);
  const std::string_view symbol = symbol_name_of(variable);
  // A program may have taken a copy of a library's variable, which leaves the library's own one stale.
  if (const auto slot = variable.is_external ? slot_of_variable(resolver.image(), symbol) : std::nullopt)
    return {type, in_memory(load(image_address(resolver.image(), *slot), 8))};
  Dwarf_Die die = variable.die;
  if (variable.is_external && dwarf_hasattr_integrate(&die, DW_AT_location) == 0 &&
      dwarf_hasattr_integrate(&die, DW_AT_const_value) == 0)
    return {type, in_memory(address_of_symbol(resolver, symbol))};
  static constexpr Symbol no_function{};
  const Position nowhere{.address = {1}, .symbol = &no_function, .is_in_piece = true};
  MachineState state(resolver, nowhere, nullptr);
  return {type, compile_storage(die, {}, state)};
}

Result<std::optional<Fetch>> find_global(Resolver& resolver, std::string_view name) {
  const auto debug = resolver.debug();
  std::vector<const Variable*> statics;
  for (const std::uint64_t unit : debug ? (*debug)->variables().units_with(name) : std::vector<std::uint64_t>()) {
    const auto [first, last] = TRY(TRY(resolver.variables())->file_scope(unit))->equal_range(name);
    for (auto entry = first; entry != last; ++entry) {
      if (entry->second.is_declaration) continue;
      if (entry->second.is_external) return fetch_global(resolver, entry->second);
      statics.push_back(&entry->second);
    }
  }
  // The linker makes `jiffies` another name of `jiffies_64`.
  for (const Symbol* symbol : statics.empty() ? resolver.symbols().named(name) : std::vector<const Symbol*>()) {
    for (const Symbol& alias : resolver.symbols().nearest(symbol->address)) {
      if (&alias < symbol && resolver.symbols().name(alias).starts_with(name) && resolver.symbols().name(alias) != name)
        return find_global(resolver, resolver.symbols().name(alias));
    }
  }
  if (statics.size() > 1)
    return fail(EINVAL, "'{}' is not in scope here, and {} other source files each have a static of that name.", name,
                statics.size());
  if (statics.size() == 1) return fetch_global(resolver, *statics.front());
  return resolver.kernel() == nullptr ? std::nullopt : TRY(find_global(*resolver.kernel(), name));
}

std::optional<Fetch> fetch_current_task(Resolver& resolver) {
  const auto first_task =
      resolver.image().is_in_kernel() ? find_global(resolver, "init_task").value_or(std::nullopt) : std::nullopt;
  if (!first_task) return std::nullopt;
  return Fetch{first_task->type.pointer(), {{Piece::Kind::value, current_task()}}};
}

}  // namespace probeline
