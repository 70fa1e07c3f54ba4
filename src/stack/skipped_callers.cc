#include "stack/skipped_callers.h"

#include "code/ssa_form.h"
#include "statements/executions.h"

namespace probeline {
namespace {

/// x86-64's other unwinder, ORC, reads tables that cover each instruction.
bool unwinds_by_frame_pointers(const Image& kernel) {
  constexpr std::array signs_of_orc{"__start_orc_unwind", "orc_find", "unwind_init"};
  return std::ranges::all_of(signs_of_orc, [&](const char* name) { return kernel.symbols().family(name).empty(); });
}

std::optional<std::size_t> word_of_return_address(OpenImage& image, const Position& position) {
  const Arch& arch = *image.arch;
  if (position.is_at_entry()) return 0;
  const FlowGraph flow = flow_graph_of(image, position);
  const auto instruction = std::ranges::find_if(flow.instructions, [&](const Instruction& one) {
    return Range{one.address, one.end()}.holds(position.address);
  });
  // A cold part whose function is not known starts with that function's frame.
  if (instruction == flow.instructions.end() || is_cold_symbol(image.symbols().name(*flow.instructions.front().part)))
    return std::nullopt;
  const auto number = static_cast<std::uint32_t>(instruction - flow.instructions.begin());
  const SsaForm values(arch, flow);
  const auto rule = values.frame_rule(number);
  if (!rule || values.is_in_frame(values.in_register(number, arch.frame_pointer))) return std::nullopt;
  return arch.link_register ? 0 : static_cast<std::size_t>(rule->second) / 8 - 1;
}

}  // namespace

void emit_stack_top(bpf::SiteProgram& program, std::int64_t offset) {
  using namespace bpf;
  const Arch& arch = host_arch();
  if (arch.link_register) {
    const Label done = program.label();
    program.evaluate(return_address_at_entry(), done);
    program.store(record, offset, r0);
    program.place(done);
    return;
  }
  program.point(r1, record, offset);
  program.set(r2, sizeof(StackTop));
  program.load(r3, context, arch.saved_registers[arch.stack_pointer]);
  program.call(BPF_FUNC_probe_read_kernel);
}

std::optional<std::size_t> SkippedCallers::word_at(RuntimeAddress address) {
  if (const auto known = words_.find(address); known != words_.end()) return known->second;
  const auto kernel = workspace_->open({});
  if (!kernel || !unwinds_by_frame_pointers(**kernel)) return std::nullopt;
  const auto placed = workspace_->from_runtime(address);
  if (!placed) return std::nullopt;
  const auto position = placed->image->locate(placed->address);
  return words_[address] = position ? word_of_return_address(*placed->image, *position) : std::nullopt;
}

/// A return probe puts one in the place of the return address. No call returns to a function's first instruction.
bool SkippedCallers::is_return_trampoline(RuntimeAddress address) {
  const auto placed = workspace_->from_runtime(address);
  const Symbol* symbol = placed ? placed->image->symbols().function_at(placed->address) : nullptr;
  return symbol != nullptr && symbol->address == placed->address;
}

bool SkippedCallers::restore(std::vector<RuntimeAddress>& stack, RuntimeAddress address, const StackTop& top) {
  const auto word = stack.empty() ? std::nullopt : word_at(address);
  if (!word) return true;
  const RuntimeAddress caller{*word < top.size() ? top.at(*word) : 0};
  if (caller.value == 0 || is_return_trampoline(caller)) return false;
  stack.insert(stack.begin() + 1, caller);
  return true;
}

}  // namespace probeline
