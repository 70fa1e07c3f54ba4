#include "code/result_sources.h"

#include <algorithm>

#include "base/bits.h"

namespace probeline {
namespace {

/// A bit for each register, and above those one for each of some groups of the frame's slots.
using Places = std::uint64_t;

Places place_of(const Operand& operand, const Arch& arch) {
  if (operand.kind == Operand::Kind::in_register) return Places{1} << operand.base;
  const bool is_in_frame = operand.kind == Operand::Kind::memory &&
                           (operand.base == arch.stack_pointer || operand.base == arch.frame_pointer);
  return is_in_frame ? Places{1} << (32 + static_cast<std::uint64_t>(operand.number) / 4 % 32) : 0;
}

/// From the places whose values may be returned behind an instruction to those before it.
Places before(const Instruction& instruction, std::uint32_t index, Places wanted, const Arch& arch,
              ResultSources& sources) {
  const Effect& effect = instruction.effect;
  const Places result = Places{1} << arch.return_register;
  if (instruction.is_tail_call ||
      (instruction.is_call() && (wanted & result) != 0 && instruction.callee != "__fentry__"))
    sources.calls.push_back(index);
  if (instruction.is_call()) return wanted & ~result;
  const Places written = effect.writes | place_of(effect.to, arch);
  if ((wanted & written) == 0) return wanted;
  wanted &= ~Places{effect.writes};
  if (effect.kind != Effect::Kind::move && effect.kind != Effect::Kind::select) return wanted;
  for (const Operand& input : {effect.a, effect.kind == Effect::Kind::select ? effect.b : effect.a}) {
    if (input.kind == Operand::Kind::constant)
      sources.constants.emplace_back(index, sign_extend(static_cast<std::uint64_t>(input.number), 32));
    wanted |= place_of(input, arch);
  }
  return wanted;
}

}  // namespace

ResultSources find_result_sources(const FlowGraph& graph, const Arch& arch) {
  ResultSources sources;
  std::vector<Places> wanted(graph.instructions.size());
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    sources = {};
    for (std::uint32_t index = count_of(graph.instructions); index-- > 0;) {
      const Instruction& instruction = graph.instructions[index];
      Places behind = 0;
      for (const std::uint32_t next : instruction.next)
        behind |= next != function_exit      ? wanted[next]
                  : instruction.is_tail_call ? 0
                                             : Places{1} << arch.return_register;
      const Places now = before(instruction, index, behind, arch, sources);
      has_changed |= std::exchange(wanted[index], now) != now;
    }
  }
  sort_unique(sources.calls);
  sort_unique(sources.constants);
  return sources;
}

}  // namespace probeline
