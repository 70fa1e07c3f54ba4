// The static model of a whole kernel: the C expression of each load and store through a pointer, and its cost.
#include <fmt/format.h>

#include <chrono>

#include "library_checks.h"
#include "session/workspace.h"
#include "statements/mapped_function.h"

namespace probeline::checks {
namespace {

/// What is in the frame, in a global or per CPU is not reached through a pointer.
bool goes_through_pointer(const SsaForm& values, const MemoryAccess& access) {
  const SymbolicValue base = access.address.base;
  return !access.is_per_cpu && !base.is_constant() && !values.is_in_frame(base);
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
      for (const MemoryAccess& access : function.values().accesses(instruction)) {
        if (!function.values().reaches(instruction))
          fmt::print("unreached\n");
        else if (goes_through_pointer(function.values(), access))
          print_access(function.flow().instructions[instruction].address, access,
                       function.names().accessed(instruction, access));
      }
    }
  }
}

bool time_models(const std::string& vmlinux) {
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;
  Workspace workspace({.vmlinux = vmlinux});
  OpenImage& image = *workspace.open({}).value();
  const KernelTables& tables = image.refusals().tables();
  Seconds for_graphs{}, for_models{};
  std::size_t instructions = 0;
  std::vector<std::pair<Seconds, std::string_view>> times;
  for (const Symbol& symbol : image.symbols().all()) {
    if (image.symbols().function_at(symbol.address) != &symbol) continue;
    const auto start = Clock::now();
    const FlowGraph flow = FlowGraph::build(image, tables, symbol, {});
    const auto built = Clock::now();
    const SsaForm model(*image.arch, flow);
    times.emplace_back(Clock::now() - built, image.symbols().name(symbol));
    for_graphs += built - start;
    for_models += times.back().first;
    instructions += flow.instructions.size();
  }
  std::ranges::sort(times, std::greater());
  fmt::print("{} functions with {} instructions: {:.2f} s for the flow graphs, {:.2f} s for the models\n", times.size(),
             instructions, for_graphs.count(), for_models.count());
  for (const auto& [time, name] : std::span(times).first(std::min<std::size_t>(times.size(), 5)))
    fmt::print("{:.3f} s {}\n", time.count(), name);
  return !times.empty() && times.front().first < Seconds(1);
}

}  // namespace probeline::checks
