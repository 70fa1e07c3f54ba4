#include "follow/exit_plan.h"

#include "statements/executions.h"
#include "trace/hooks.h"

namespace probeline {
namespace {

constexpr std::size_t most_tail_callees = 16;
constexpr std::size_t most_direct_callers = 128;

bool is_return(const Instruction& instruction) {
  return !instruction.is_tail_call && std::ranges::count(instruction.next, function_exit) != 0;
}

class ExitFinder {
 public:
  ExitFinder(OpenImage& image, const Position& entry)
      : image_(image),
        entry_(entry),
        plan_{.function = entry.symbol_name, .owner = owner_of_calls(image, *entry.symbol)},
        seen_{entry.symbol} {}

  Result<ExitPlan> find(const FlowGraph& graph) {
    TRY(add_returns(graph, false));
    if (!plan_.is_complete && !image_.is_in_kernel()) TRY(add_direct_callers());
    return std::move(plan_);
  }

 private:
  Result<void> add(LinkAddress address, Exit exit) {
    const auto position = image_.locate_in(nullptr, address);
    if (!position || image_.refusals().at(address) || image_.refusals().is_patched(address)) {
      plan_.is_complete = false;
      return {};
    }
    exit.hook = TRY(hook_at(image_, *position));
    exit.owner = plan_.owner;
    plan_.exits.push_back(std::move(exit));
    return {};
  }

  Result<void> add_returns(const FlowGraph& graph, bool is_shared) {
    if (!graph.is_decoded()) {
      plan_.is_complete = false;
      return {};
    }
    for (std::uint32_t index = 0; index < graph.instructions.size(); ++index) {
      const Instruction& instruction = graph.instructions[index];
      // Assembly may run on into the next function, and clang makes the kernel's returns conditional jumps.
      const bool falls_out = instruction.decoded.flow == DecodedInstruction::Flow::next && instruction.next.empty() &&
                             !instruction.previous.empty();
      if (falls_out || (is_return(instruction) && instruction.is_decision())) {
        plan_.is_complete = false;
      } else if (instruction.is_tail_call) {
        TRY(follow_tail_call(instruction));
      } else if (is_return(instruction)) {
        TRY(add(instruction.address, {.is_on_return_instruction = true,
                                      .is_shared = is_shared,
                                      .instruction = is_shared ? std::nullopt : std::optional(index)}));
      }
    }
    return {};
  }

  // Every task would pay for probes in a callee of the kernel, where a return probe does no harm.
  Result<void> follow_tail_call(const Instruction& instruction) {
    const auto target = instruction.decoded.target;
    const Symbol* callee = target ? image_.symbols().function_at(*target) : nullptr;
    if (image_.is_in_kernel() || callee == nullptr || callee->address != target || !callee->has_stated_size ||
        seen_.size() > most_tail_callees) {
      plan_.is_complete = false;
      return {};
    }
    if (!seen_.insert(callee).second) return {};
    return add_returns(flow_graph_of(image_, TRY(image_.locate(callee->address))), true);
  }

  Result<void> add_direct_callers() {
    std::vector<LinkAddress> addresses = return_addresses_of(image_, *entry_.symbol);
    addresses.resize(std::min(addresses.size(), most_direct_callers));  // The others are learned.
    for (const LinkAddress address : addresses) TRY(add(address, {.is_shared = true}));
    return {};
  }

  OpenImage& image_;
  const Position& entry_;
  ExitPlan plan_;
  std::set<const Symbol*> seen_;
};

}  // namespace

Result<ExitPlan> plan_return_probe(const OpenImage& image, const Position& entry) {
  const CallKey::Owner owner = owner_of_calls(image, *entry.symbol);
  return ExitPlan{entry.symbol_name, owner, {Exit{TRY(hook_at(image, entry, true)), owner}}};
}

Result<ExitPlan> plan_exits(OpenImage& image, const Position& entry, const FlowGraph& graph) {
  ExitPlan plan = TRY(ExitFinder(image, entry).find(graph));
  if (!image.is_in_kernel()) return plan;
  ExitPlan with_return_probe = TRY(plan_return_probe(image, entry));
  if (!plan.is_complete) return with_return_probe;
  plan.return_probe = with_return_probe.exits.front();
  return plan;
}

}  // namespace probeline
