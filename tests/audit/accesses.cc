// The C expression of each load and store through a pointer.
#include <fmt/format.h>

#include "library_checks.h"
#include "session/workspace.h"
#include "statements/mapped_function.h"

namespace probeline::checks {
namespace {

/// What is in the frame, in a global or per CPU is not reached through a pointer.
bool goes_through_pointer(const RegisterValues& values, std::uint32_t instruction, const MemoryAccess& access) {
  const SymbolicValue base = values.evaluate(instruction, access.address).base;
  return !access.is_per_cpu && base.term != ValueTerm() && !values.is_in_frame(base);
}

void print_access(LinkAddress address, const MemoryAccess& access, const std::vector<Object>& objects) {
  if (objects.empty() || !objects.front().is_typed) return fmt::print("{}\n", objects.empty() ? "none" : "cast");
  const Object& object = objects.front();
  const std::string& pointer = object.pointer.text;
  const std::size_t arrow = pointer.empty() ? std::string::npos : object.text.find("->", pointer.size());
  if (arrow == std::string::npos || object.has_index) return fmt::print("typed\n");
  fmt::print("member\t{:#x}\t{}\t{}\t{}\t{}\t{}\n", address.value, object.pointer.type.name(),
             object.text.substr(arrow + 2), object.offset, access.size, object.is_part ? "part" : "whole");
}

}  // namespace

void print_accesses(const std::string& vmlinux, std::size_t every) {
  Workspace workspace({.vmlinux = vmlinux});
  OpenImage& image = *workspace.open({}).value();
  for (std::size_t count = 0; const Symbol& symbol : image.symbols().all()) {
    if (symbol.kind != Symbol::Kind::function || image.symbols().function_at(symbol.address) != &symbol ||
        is_cold_symbol(image.symbols().name(symbol)) || count++ % every != 0)
      continue;
    const auto position = image.locate(symbol.address);
    const std::string_view file = position && position->real != none ? position->unit->path(position->file()) : "";
    if (!file.ends_with(".c") && !file.ends_with(".h")) continue;
    MappedFunction function(image, *position);
    for (std::uint32_t instruction = 0; instruction < function.flow().instructions.size(); ++instruction) {
      for (const MemoryAccess& access : function.values().transfer_at(instruction).accesses) {
        if (!function.values().reaches(instruction))
          fmt::print("unreached\n");
        else if (goes_through_pointer(function.values(), instruction, access))
          print_access(function.flow().instructions[instruction].address, access,
                       function.names().accessed(instruction, access));
      }
    }
  }
}

}  // namespace probeline::checks
