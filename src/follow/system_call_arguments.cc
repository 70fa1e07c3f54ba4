#include "follow/system_call_arguments.h"

#include <algorithm>

#include "base/cursor.h"
#include "btf/parameters.h"
#include "dwarf/variables.h"
#include "values/renderings.h"

namespace probeline {
namespace {

using Parameters = std::vector<Declared>;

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
      if (variable.is_parameter && variable.name != "__unused") parameters.push_back({variable.name, variable.type()});
    }
    return parameters;
  }
  return {};
}

/// Close enough to show a value by: a pointer to anything but text or a length is one to nothing.
Type type_spelled(BtfTypes& types, std::string_view text) {
  consume(text, "const ");
  if (contains(text, "*")) {
    const std::string_view target = before_any(text, " *");
    const bool is_known = (target == "char" || target == "int") && std::ranges::count(text, '*') == 1;
    return (is_known ? types.plain_type(std::string(target)) : Type()).pointer();
  }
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
  constexpr std::uint64_t count_offset = 12;  // It follows the name and the number. Newer kernels have flags above it.
  const std::uint32_t count = std::min(Cursor(kernel.bytes_at(*metadata + count_offset)).u32() & 0x7f, 6U);
  while (parameters.size() < count) {
    const auto text = [&](LinkAddress list) {
      return Cursor(kernel.bytes_at(kernel.binary->pointer_at(list + 8 * parameters.size()))).text();
    };
    parameters.push_back(
        {text(*names), type_spelled((*btf)->types(), text(*types)), text(*types).starts_with("const ")});
  }
  return parameters;
}

/// Most structures that a call only reads are declared `const`. These parameters are inputs although they are not.
bool is_input(std::string_view call, const Declared& parameter) {
  constexpr std::string_view others =
      "nanosleep:rqtp ppoll:tsp pselect6:tsp utimensat:utimes setrlimit:rlim setitimer:value epoll_ctl:event "
      "sched_setscheduler:param sched_setparam:param sched_setattr:uattr sendmsg:msg openat2:how clone3:uargs "
      "mount_setattr:uattr timer_create:timer_event_spec";
  return parameter.type.points_to_constant() ||
         std::ranges::count(split(others), fmt::format("{}:{}", call, parameter.name)) != 0;
}

}  // namespace

std::vector<Reading> plan_system_call_arguments(OpenImage& kernel, const Position& entry) {
  const Expression saved_registers = read_register(kernel.arch->argument_registers.front());
  const SystemCallRules& rules = *kernel.arch->kernel.system_calls;
  std::string_view name = entry.symbol_name;
  const bool is_native = consume(name, rules.native.entry_prefix);
  if (!is_native) consume(name, rules.compat.entry_prefix);
  const auto& saved_at = (is_native ? rules.native : rules.compat).saved_arguments;
  Parameters parameters = entry.unit ? declared_parameters(kernel, *entry.unit, name) : Parameters();
  // A function that only passes its arguments on may leave no trace in DWARF.
  if (parameters.empty()) parameters = traced_parameters(kernel, name);
  parameters.resize(std::min(parameters.size(), saved_at.size()));
  consume(name, "compat_");
  consume(name, "sys_");
  const auto fetch_of = [&](std::size_t index) {
    return computed(parameters[index].type, load(plus(saved_registers, saved_at.at(index)), is_native ? 8 : 4));
  };
  std::vector<Reading> readings;
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    Fetch fetch = fetch_of(index);
    if (leads_to_characters(fetch.type))
      fetch.extent = extent_of_system_call_argument(
          name, parameters, index, [&](std::size_t other) { return value_of(fetch_of(other)).value_or(nullptr); });
    Reading& reading =
        readings.emplace_back(*plan_reading(fetch, {.name = std::string(parameters[index].name)}, &kernel));
    if (!is_native || !fetch.type.is_pointer() || fetch.type.target().kind() != Type::Kind::record) continue;
    // An address that the call fills has a pointer to its length.
    const bool has_length = index + 1 < parameters.size() && parameters[index + 1].type.kind() == Type::Kind::integer;
    if (fetch.type.target().tag() != "sockaddr") {
      if (is_input(name, parameters[index])) show_structure_at(reading, fetch);
    } else if (has_length) {
      show_socket_address_at(reading, value_of(fetch_of(index + 1)).value_or(constant(0)));
    }
  }
  return readings;
}

}  // namespace probeline
