#include "variables/globals.h"

#include "btf/parameters.h"
#include "dwarf/variables.h"
#include "image/imports.h"
#include "variables/site_frame.h"

namespace probeline {
namespace {

Result<Expression> address_of_symbol(const OpenImage& image, std::string_view name) {
  for (const Symbol* symbol : image.symbols().family(name)) {
    if (symbol->is_global && without_version(image.symbols().name(*symbol)) == name)
      return static_address_in(image, symbol->address);
  }
  if (image.kernel() != nullptr) return address_of_symbol(*image.kernel(), name);
  return fail(ErrorKind::optimized_out, "it is declared here, and defined outside {}", image.name);
}

Storage in_memory(const Result<Expression>& address) {
  return address ? Storage{{Piece::Kind::memory, *address}} : missing_storage(address.error());
}

Storage storage_of_global(OpenImage& image, const Variable& variable) {
  const std::string_view symbol = variable.linkage_name.empty() ? variable.name : variable.linkage_name;
  // A program may have taken a copy of a library's variable, which leaves the library's own one stale.
  if (const auto slot = variable.is_external ? slot_of_variable(image, symbol) : std::nullopt)
    return in_memory(load(image_address(image, *slot), 8));
  if (variable.is_external && variable.locations().ranges.empty()) return in_memory(address_of_symbol(image, symbol));
  static constexpr Symbol no_function{};
  const Position nowhere{.address = {1}, .symbol = &no_function, .is_in_piece = true};
  return SiteFrame(image, nowhere, nullptr).storage_of(variable, {});
}

}  // namespace

Fetch fetch_global(OpenImage& image, const Variable& variable) {
  Fetch fetch{variable.type(), storage_of_global(image, variable)};
  if (leads_to_characters(fetch.type)) fetch.extent = extent_of_global({variable.name, fetch.type});
  return fetch;
}

Result<std::optional<Fetch>> find_global(OpenImage& image, std::string_view name) {
  const auto debug = image.dwarf();
  std::vector<const Variable*> statics;
  std::vector<std::uint64_t> units;
  if (debug) units = (*debug)->variables().units_with(name);
  for (const std::uint64_t unit : units) {
    const auto [first, last] = TRY(TRY(image.variables())->file_scope(unit))->equal_range(name);
    for (auto entry = first; entry != last; ++entry) {
      if (entry->second.is_declaration) continue;
      if (entry->second.is_external) return fetch_global(image, entry->second);
      statics.push_back(&entry->second);
    }
  }
  // The linker makes `jiffies` another name of `jiffies_64`.
  for (const Symbol* symbol : image.symbols().named(name)) {
    if (!statics.empty()) break;
    for (const Symbol& alias : image.symbols().nearest(symbol->address)) {
      if (&alias < symbol && image.symbols().name(alias).starts_with(name) && image.symbols().name(alias) != name)
        return find_global(image, image.symbols().name(alias));
    }
  }
  if (statics.size() > 1)
    return fail(ErrorKind::invalid,
                "'{}' is not in scope here, and {} other source files each have a static of that name.", name,
                statics.size());
  if (statics.size() == 1) return fetch_global(image, *statics.front());
  return image.kernel() == nullptr ? std::nullopt : TRY(find_global(*image.kernel(), name));
}

std::optional<Fetch> fetch_current_task(OpenImage& image) {
  if (const auto btf = image.debug ? fail(Error()) : image.btf())
    return Fetch{(*btf)->types().structure("task_struct").pointer(), {{Piece::Kind::value, current_task()}}};
  const auto first_task = image.is_in_kernel() ? find_global(image, "init_task").value_or(std::nullopt) : std::nullopt;
  if (!first_task) return std::nullopt;
  return Fetch{first_task->type.pointer(), {{Piece::Kind::value, current_task()}}};
}

}  // namespace probeline
