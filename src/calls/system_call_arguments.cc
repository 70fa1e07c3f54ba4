#include "calls/system_call_arguments.h"

#include <algorithm>

#include "base/cursor.h"
#include "btf/parameters.h"
#include "dwarf/variables.h"

namespace probeline {
namespace {

using Parameters = std::vector<std::pair<std::string_view, Type>>;

/// SYSCALL_DEFINE gives the names and types to a function of its own, which the entry calls or inlines.
Parameters declared_parameters(OpenImage& kernel, const Unit& unit, std::string_view name) {
  const auto reader = kernel.variables();
  for (std::uint32_t scope = 0; reader && scope < unit.scopes.size(); ++scope) {
    std::string_view other = unit.text(unit.function_of(scope).name);
    const auto locals = consume(other, "__do_") && other == name ? (*reader)->locals(unit, scope) : fail(Error());
    if (!locals) continue;
    std::vector<Variable> variables = (*locals)->variables;
    std::ranges::sort(variables, {}, &Variable::order);
    Parameters parameters;
    for (const Variable& variable : variables) {
      if (variable.is_parameter && variable.name != "__unused") parameters.emplace_back(variable.name, variable.type());
    }
    return parameters;
  }
  return {};
}

/// Close enough to show a value by: a pointer to anything but text is one to nothing.
Type type_spelled(BtfTypes& types, std::string_view text) {
  consume(text, "const ");
  if (contains(text, "*"))
    return (text.starts_with("char") && std::ranges::count(text, '*') == 1 ? types.plain_type("char") : Type())
        .pointer();
  const std::string name = text == "unsigned"         ? "unsigned int"
                           : text == "long"           ? "long int"
                           : text.starts_with("enum") ? "int"
                                                      : std::string(text);
  const Type type = types.plain_type(name);
  return type.is_scalar() ? type : types.plain_type("long unsigned int");
}

/// It also keeps both as text, for the tracepoints of system calls.
Parameters traced_parameters(OpenImage& kernel, std::string_view name) {
  if (!consume(name, "sys_")) return {};
  const auto table = [&](std::string_view prefix) {
    return kernel.symbols().address_of(fmt::format("{}__{}", prefix, name));
  };
  const auto names = table("args"), types = table("types"), metadata = table("__syscall_meta");
  const auto btf = kernel.btf();
  Parameters parameters;
  if (!btf || !names || !types || !metadata || !kernel.binary) return parameters;
  constexpr std::uint64_t count_offset = 12;  // Behind the name and the number. Newer kernels have flags above it.
  const std::uint32_t count = std::min(Cursor(kernel.bytes_at(*metadata + count_offset)).u32() & 0x7f, 6U);
  while (parameters.size() < count) {
    const auto text = [&](LinkAddress list) {
      return Cursor(kernel.bytes_at(kernel.binary->pointer_at(list + 8 * parameters.size()))).text();
    };
    parameters.emplace_back(text(*names), type_spelled((*btf)->types(), text(*types)));
  }
  return parameters;
}

}  // namespace

std::vector<Reading> plan_system_call_arguments(OpenImage& kernel, const Position& entry,
                                                const Expression& saved_registers) {
  const SystemCallRules& rules = *kernel.arch->kernel.system_calls;
  std::string_view name = entry.symbol_name;
  const bool is_native = consume(name, rules.native.entry_prefix);
  if (!is_native) consume(name, rules.compat.entry_prefix);
  const auto& saved_at = (is_native ? rules.native : rules.compat).saved_arguments;
  std::vector<Reading> readings;
  for (const auto& [parameter, type] :
       entry.unit ? declared_parameters(kernel, *entry.unit, name) : traced_parameters(kernel, name)) {
    if (readings.size() == saved_at.size()) break;
    const Expression value = load(plus(saved_registers, saved_at.at(readings.size())), is_native ? 8 : 4);
    readings.push_back(*plan_reading({type, {{Piece::Kind::value, value}}}, {.name = std::string(parameter)}, &kernel));
  }
  return readings;
}

}  // namespace probeline
