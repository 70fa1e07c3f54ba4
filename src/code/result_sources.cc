#include "code/result_sources.h"

#include <set>

#include "base/bits.h"
#include "code/ssa_form.h"

namespace probeline {

ResultSources find_result_sources(const FlowGraph& graph, const Arch& arch) {
  const SsaForm ssa(arch, graph);
  ResultSources sources;
  std::vector<Definition> open;
  for (std::uint32_t index = 0; index < graph.instructions.size(); ++index) {
    if (graph.instructions[index].is_tail_call)
      sources.calls.push_back(index);
    else if (ssa.reaches(index) && std::ranges::count(graph.instructions[index].next, function_exit) != 0)
      open.push_back(ssa.in(index, arch.return_register).definition);
  }
  for (std::set<Definition> seen; !open.empty();) {
    const Definition made = open.back();
    open.pop_back();
    if (!seen.insert(made).second) continue;
    if (made.kind == Definition::Kind::clobbered && std::cmp_equal(made.number, arch.return_register))
      sources.calls.push_back(made.instruction);
    if (made.kind == Definition::Kind::merged || made.kind == Definition::Kind::merged_slot) {
      for (const auto& [previous, use] : ssa.sources_of(made)) open.push_back(use.definition);
    }
    const MicroOperation* operation = ssa.operation_of(made);
    if (operation == nullptr) continue;
    const auto& [a, b, c] = ssa.inputs_of(made);
    const auto follow = [&](const Input& input, const SsaForm::Use& use) {
      if (input.is_constant())
        sources.constants.emplace_back(made.instruction, sign_extend(static_cast<std::uint64_t>(input.number), 32));
      open.push_back(use.definition);
    };
    if (operation->passes_on_a()) follow(operation->a, a);
    if (operation->passes_on_b()) follow(operation->b, b);
    if (operation->opcode == Opcode::load) open.push_back(b.definition);
  }
  sort_unique(sources.calls);
  sort_unique(sources.constants);
  return sources;
}

}  // namespace probeline
