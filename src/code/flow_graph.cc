#include "code/flow_graph.h"

#include <array>
#include <map>

#include "base/bits.h"
#include "base/cursor.h"
#include "image/kernel_memory.h"

namespace probeline {
namespace {

using Flow = Instruction::Flow;

/// What follows a call to one of these is other code, which would look like its continuation.
bool never_returns(std::string_view name) {
  constexpr auto names = std::to_array<std::string_view>(
      {"__stack_chk_fail", "__stack_chk_fail_local", "__chk_fail", "abort", "exit", "_exit", "__assert_fail", "longjmp",
       "siglongjmp", "__longjmp_chk", "pthread_exit", "__cxa_throw", "__cxa_rethrow", "_Unwind_Resume", "panic",
       "do_exit", "fortify_panic", "__fortify_panic", "usercopy_abort"});
  return std::ranges::count(names, name) != 0 || (name.starts_with("_ZSt") && contains(name, "__throw_")) ||
         name.starts_with("_ZN4core9panicking");
}

class GraphBuilder {
 public:
  GraphBuilder(const Image& image, const KernelTables& tables, FlowGraph& graph)
      : image_(image), tables_(tables), graph_(graph), steps_(graph.steps) {}

  void link() {
    for (std::uint32_t index = 0; index < steps_.size(); ++index) link_step(index);
    unlink_calls_without_return();
    for (std::uint32_t index = 0; index < steps_.size(); ++index) {
      for (const std::uint32_t next : steps_[index].next) {
        if (next != exit_step) steps_[next].previous.push_back(index);
      }
    }
    if (!unknown_jumps_.empty()) link_orphans();
  }

 private:
  std::string name_at(LinkAddress address) const {
    const Symbol* symbol = image_.symbols().function_at(address);
    return std::string(symbol != nullptr ? without_version(image_.symbols().name(*symbol))
                                         : import_through(image_, address));
  }

  /// The thunks are labels inside one function, and a module imports them by name.
  std::optional<unsigned> register_of_thunk(const Step& step) const {
    const auto named = [&](std::string_view name) {
      return image_.arch->register_number(name.substr(name.rfind('_') + 1));
    };
    for (const Symbol& symbol : step.import.empty() && step.instruction.target
                                    ? image_.symbols().nearest(*step.instruction.target)
                                    : std::span<const Symbol>()) {
      if (const auto number = named(image_.symbols().name(symbol))) return number;
    }
    return named(step.callee);
  }

  /// Against Indirect Target Selection, the kernel makes thunks at boot, outside its image: `jmp *%reg`.
  std::optional<unsigned> register_of_generated_thunk(const Step& step) const {
    const auto target = step.instruction.target;
    if (!image_.is_in_memory || !target || image_.binary->section_at(*target) != nullptr) return std::nullopt;
    constexpr std::size_t longest_thunk = 4;
    return image_.arch->effect(read_kernel_memory({target->value}, longest_thunk)).target_register;
  }

  /// A kernel that passes a check of CFI goes on, and one that does not has crashed. FineIBT replaces the branch.
  bool is_cfi_branch(const Step& step) const {
    const Range* above = std::ranges::upper_bound(tables_.cfi_checks, step.address, {}, &Range::low);
    return step.instruction.flow == Flow::branch && above != tables_.cfi_checks.begin() &&
           above[-1].holds(step.address);
  }

  static void add(Step& step, std::uint32_t next) {
    if (std::ranges::count(step.next, next) == 0) step.next.push_back(next);
  }

  void add_within(Step& step, LinkAddress address) const {
    if (const std::uint32_t next = graph_.step_at(address); next != none) add(step, next);
  }

  void link_step(std::uint32_t index) {
    Step& step = steps_[index];
    const Instruction& instruction = step.instruction;
    const bool is_inner_jump = instruction.target && !step.is_call() && graph_.step_at(*instruction.target) != none;
    if (instruction.flow != Flow::next && !is_inner_jump)
      step.callee = instruction.target ? name_at(*instruction.target)
                    : instruction.data ? std::string(import_through(image_, *instruction.data))
                                       : step.import;
    const bool is_return = instruction.flow == Flow::leave || step.callee.ends_with("return_thunk");
    if (step.callee.starts_with("__x86_indirect_")) {
      step.effect.target_register = register_of_thunk(step);
      step.callee.clear();
    } else if (const auto number = register_of_generated_thunk(step)) {
      step.effect.target_register = number;
      step.callee.clear();
    }

    // The kernel goes on behind the trap of a WARN.
    const bool goes_on = instruction.flow == Flow::trap
                             ? std::ranges::binary_search(tables_.bug_sites, step.address)
                             : instruction.flow != Flow::jump && instruction.flow != Flow::leave &&
                                   !is_cfi_branch(step) && !(step.is_call() && never_returns(step.callee));
    if (goes_on && step.part->holds(step.end())) add_within(step, step.end());
    if (is_inner_jump) {
      add_within(step, *instruction.target);
    } else if (is_return) {
      add(step, exit_step);
    } else if ((instruction.flow == Flow::jump || instruction.flow == Flow::branch) && !is_boot_time_jump(step) &&
               !link_table(step)) {
      add(step, exit_step);
      step.is_tail_call = true;
      if (!instruction.target && !instruction.data && step.import.empty()) unknown_jumps_.push_back(index);
    }
    const Range* detour = std::ranges::lower_bound(tables_.detours, step.address, {}, &Range::low);
    for (; detour != tables_.detours.end() && detour->low == step.address; ++detour) {
      step.is_patched_edge = true;
      if (instruction.flow == Flow::jump) add_within(step, step.end());
      add_within(step, detour->high);
    }
  }

  /// Whether a function has no instruction that leaves it.
  bool never_comes_back(LinkAddress address) const {
    const Symbol* callee = image_.symbols().function_at(address);
    if (callee == nullptr || callee->address != address || !callee->has_stated_size ||
        image_.kind == Image::Kind::module)
      return false;
    Flow last = Flow::next;
    while (callee->holds(address)) {
      const auto instruction = image_.arch->decode(image_.bytes_at(address), address);
      if (!instruction || instruction->flow == Flow::leave) return false;
      last = instruction->flow;
      if ((last == Flow::jump || last == Flow::branch) && !(instruction->target && callee->holds(*instruction->target)))
        return false;
      address = address + instruction->size;
    }
    return last != Flow::next;  // Assembly may run on into the next function.
  }

  /// Only where other edges lead to the code behind the call, perhaps past some padding, is the callee worth a look.
  void unlink_calls_without_return() {
    std::vector<bool> is_target(steps_.size() + 1);
    for (std::uint32_t index = 0; index < steps_.size(); ++index) {
      for (const std::uint32_t next : steps_[index].next) {
        if (next != exit_step && next != index + 1) is_target[next] = true;
      }
    }
    std::map<LinkAddress, bool> known;
    for (std::uint32_t index = 0; index + 1 < steps_.size(); ++index) {
      Step& step = steps_[index];
      if (!step.is_call() || !step.instruction.target || (!is_target[index + 1] && !steps_[index + 1].is_padding()))
        continue;
      const auto [answer, is_new] = known.try_emplace(*step.instruction.target);
      if (is_new) answer->second = never_comes_back(answer->first);
      if (answer->second) step.next.clear();
    }
  }

  /// A test of a CPU feature jumps to code that is used only until alternatives are applied.
  bool is_boot_time_jump(const Step& step) const {
    const Section* section = step.instruction.target ? image_.binary->section_at(*step.instruction.target) : nullptr;
    return section != nullptr && section->name == ".altinstr_aux";
  }

  bool link_table(Step& step) const {
    if (step.instruction.target || step.instruction.data || !step.import.empty() || image_.kind == Image::Kind::module)
      return false;
    const std::vector<JumpTable> tables = image_.arch->jump_tables(
        image_.bytes_at(step.part->address).first(step.end() - step.part->address), step.part->address);
    for (const JumpTable& table : tables) {
      Cursor entries(image_.bytes_at(table.address));
      for (std::uint64_t index = 0; index < table.count && entries.remaining() >= table.entry_size; ++index) {
        const std::uint64_t entry = entries.number(table.entry_size);
        const std::uint64_t distance =
            table.is_signed ? static_cast<std::uint64_t>(sign_extend(entry, table.entry_size * 8)) : entry;
        const LinkAddress address = table.origin + distance * table.scale;
        // Clang sends the cases that cannot happen to the function's end.
        if (address == step.part->address + step.part->size) continue;
        const std::uint32_t target = graph_.step_at(address);
        if (target == none) break;
        add(step, target);
      }
      if (!step.next.empty()) return true;
    }
    return false;
  }

  /// An indirect jump without a table that can be read may be a tail call, or lead to whatever nothing else leads to.
  void link_orphans() {
    bool has_orphans = false;
    for (std::uint32_t index = 1; index < steps_.size(); ++index) {
      Step& step = steps_[index];
      if (!step.previous.empty() || step.is_padding()) continue;
      has_orphans = true;
      step.previous = unknown_jumps_;
      for (const std::uint32_t jump : unknown_jumps_) add(steps_[jump], index);
    }
    for (const std::uint32_t jump : has_orphans ? unknown_jumps_ : std::vector<std::uint32_t>())
      graph_.blind.push_back(fmt::format("the table of the jump at +{:#x} cannot be read",
                                         steps_[jump].address - steps_[jump].part->address));
  }

  const Image& image_;
  const KernelTables& tables_;
  FlowGraph& graph_;
  std::vector<Step>& steps_;
  std::vector<std::uint32_t> unknown_jumps_;
};

}  // namespace

FlowGraph FlowGraph::build(const Image& image, const KernelTables& tables, const Symbol& function,
                           std::span<const Range> ranges) {
  FlowGraph graph;
  for (LinkedInstruction& linked : decode_function(image, function, ranges)) {
    if (!linked.is_valid && graph.blind.empty())
      graph.blind.push_back(
          fmt::format("the bytes at +{:#x} are no instruction", linked.address - linked.part->address));
    const Effect effect = image.arch->effect(image.bytes_at(linked.address));
    graph.steps.push_back({std::move(linked), effect});
  }
  GraphBuilder(image, tables, graph).link();
  return graph;
}

std::uint32_t FlowGraph::step_at(LinkAddress address) const {
  for (auto first = steps.begin(); first != steps.end();) {
    const auto last =
        std::partition_point(first, steps.end(), [&](const Step& step) { return step.part == first->part; });
    const auto found = std::partition_point(first, last, [&](const Step& step) { return step.address < address; });
    if (found != last && found->address == address) return static_cast<std::uint32_t>(found - steps.begin());
    first = last;
  }
  return none;
}

std::uint32_t FlowGraph::block_of(std::uint32_t step) const {
  while (!starts_block(step)) --step;
  return step;
}

}  // namespace probeline
