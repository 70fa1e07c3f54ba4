#include "calls/system_calls.h"

#include <algorithm>

#include "dwarf/variables.h"

namespace probeline {
namespace {

/// strace's name, and the kernel's where that is another.
constexpr auto renamed = std::to_array<std::pair<std::string_view, std::string_view>>({{"stat", "newstat"},
                                                                                       {"fstat", "newfstat"},
                                                                                       {"lstat", "newlstat"},
                                                                                       {"uname", "newuname"},
                                                                                       {"umount2", "umount"},
                                                                                       {"sendfile", "sendfile64"}});

std::string name_of_symbol(const OpenImage& kernel, const Symbol& symbol) {
  std::string_view name = kernel.symbols().name(symbol);
  if (!consume(name, kernel.arch->kernel.system_call_prefix) || contains(name, ".")) return "";
  const auto* const other = std::ranges::find(renamed, name, &decltype(renamed)::value_type::second);
  return std::string(other == renamed.end() ? name : other->first);
}

}  // namespace

std::optional<LinkAddress> system_call_entry(const OpenImage& kernel, std::string_view name) {
  const auto* const other = std::ranges::find(renamed, name, &decltype(renamed)::value_type::first);
  return kernel.symbols().address_of(
      fmt::format("{}{}", kernel.arch->kernel.system_call_prefix, other == renamed.end() ? name : other->second));
}

std::string system_call_name(const OpenImage& kernel, LinkAddress entry) {
  for (const Symbol& symbol : kernel.symbols().nearest(entry)) {
    if (std::string name = name_of_symbol(kernel, symbol); symbol.address == entry && !name.empty()) return name;
  }
  return "";
}

std::string similar_system_calls(const OpenImage& kernel, std::string_view name) {
  SimilarNames similar(name);
  for (const Symbol& symbol : kernel.symbols().all()) {
    if (const std::string other = name_of_symbol(kernel, symbol); !other.empty()) similar.consider(other);
  }
  return similar.suggestion();
}

// SYSCALL_DEFINE gives the names and types to a function of its own, which the entry calls or inlines.
std::vector<Reading> plan_system_call_arguments(const FollowedFunction& entry) {
  const Arch& arch = *entry.image().arch;
  const Position& position = entry.entry.position;
  std::string_view name = position.symbol_name;
  consume(name, arch.kernel.system_call_prefix);
  const auto reader = entry.image().variables();
  for (std::uint32_t scope = 0; reader && position.unit && scope < position.unit->scopes.size(); ++scope) {
    std::string_view other = position.unit->text(position.unit->function_of(scope).name);
    const auto locals =
        consume(other, "__do_sys_") && other == name ? (*reader)->locals(*position.unit, scope) : fail(Error());
    if (!locals) continue;
    std::vector<const Variable*> parameters;
    for (const Variable& variable : (*locals)->variables) {
      if (variable.is_parameter && variable.name != "__unused" &&
          parameters.size() < arch.kernel.system_call_registers.size())
        parameters.push_back(&variable);
    }
    std::ranges::sort(parameters, {}, &Variable::order);
    std::vector<Reading> readings;
    for (const Variable* parameter : parameters) {
      const std::uint64_t saved_at = arch.saved_registers[arch.kernel.system_call_registers.at(readings.size())];
      const Expression value = load(plus(read_register(arch.argument_registers.front()), saved_at), 8);
      readings.push_back(
          *plan_reading({parameter->type(), {{Piece::Kind::value, value}}}, {.name = std::string(parameter->name)}));
    }
    return readings;
  }
  return {};
}

}  // namespace probeline
