#include "code/flow_graph.h"

#include <array>
#include <map>

#include "base/bits.h"
#include "base/cursor.h"

namespace probeline {
namespace {

using Flow = DecodedInstruction::Flow;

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
      : image_(image), tables_(tables), graph_(graph), instructions_(graph.instructions) {}

  void link() {
    for (std::uint32_t index = 0; index < instructions_.size(); ++index) link_instruction(index);
    unlink_calls_without_return();
    for (std::uint32_t index = 0; index < instructions_.size(); ++index) {
      for (const std::uint32_t next : instructions_[index].next) {
        if (next != function_exit) instructions_[next].previous.push_back(index);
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
  std::optional<unsigned> register_of_thunk(const Instruction& instruction) const {
    const auto named = [&](std::string_view name) {
      return image_.arch->register_number(name.substr(name.rfind('_') + 1));
    };
    if (!instruction.import.empty() || !instruction.decoded.target) return named(instruction.callee);
    for (const Symbol& symbol : image_.symbols().nearest(*instruction.decoded.target)) {
      if (const auto number = named(image_.symbols().name(symbol))) return number;
    }
    return named(instruction.callee);
  }

  /// Against Indirect Target Selection, the kernel makes thunks at boot, outside its image: `jmp *%reg`.
  std::optional<unsigned> register_of_generated_thunk(const Instruction& instruction) const {
    const auto target = instruction.decoded.target;
    if (!image_.is_in_memory || !target || image_.binary->section_at(*target) != nullptr) return std::nullopt;
    constexpr std::size_t longest_thunk = 4;
    return target_register_of(image_.arch->lift(image_.read_memory({target->value}, longest_thunk), *target));
  }

  /// A kernel that passes a check of CFI goes on, and one that does not has crashed. FineIBT replaces the branch.
  bool is_cfi_branch(const Instruction& instruction) const {
    const Range* above = std::ranges::upper_bound(tables_.cfi_checks, instruction.address, {}, &Range::low);
    return instruction.decoded.flow == Flow::branch && above != tables_.cfi_checks.begin() &&
           above[-1].holds(instruction.address);
  }

  static void add(Instruction& instruction, std::uint32_t next) {
    if (std::ranges::count(instruction.next, next) == 0) instruction.next.push_back(next);
  }

  void add_within(Instruction& instruction, LinkAddress address) const {
    if (const std::uint32_t next = graph_.instruction_at(address); next != none) add(instruction, next);
  }

  void link_instruction(std::uint32_t index) {
    Instruction& instruction = instructions_[index];
    const DecodedInstruction& decoded = instruction.decoded;
    const bool is_inner_jump =
        decoded.target && !instruction.is_call() && graph_.instruction_at(*decoded.target) != none;
    if (decoded.flow != Flow::next && !is_inner_jump)
      instruction.callee = decoded.target ? name_at(*decoded.target)
                           : decoded.data ? std::string(import_through(image_, *decoded.data))
                                          : instruction.import;
    const bool is_return = decoded.flow == Flow::leave || instruction.callee.ends_with("return_thunk");
    const bool is_thunk = instruction.callee.starts_with("__x86_indirect_");
    const auto holder = is_thunk ? register_of_thunk(instruction) : register_of_generated_thunk(instruction);
    if (is_thunk || holder) instruction.callee.clear();
    if (holder && instruction.operations.empty())
      instruction.operations.push_back({.opcode = Opcode::jump, .a = {static_cast<Location>(*holder)}});

    // The kernel goes on after the trap of a WARN.
    const bool goes_on = decoded.flow == Flow::trap
                             ? std::ranges::binary_search(tables_.warning_sites, instruction.address)
                             : decoded.flow != Flow::jump && decoded.flow != Flow::leave &&
                                   !is_cfi_branch(instruction) &&
                                   !(instruction.is_call() && never_returns(instruction.callee));
    if (goes_on && instruction.part->holds(instruction.end())) add_within(instruction, instruction.end());
    if (is_inner_jump) {
      add_within(instruction, *decoded.target);
    } else if (is_return) {
      add(instruction, function_exit);
    } else if ((decoded.flow == Flow::jump || decoded.flow == Flow::branch) && !is_boot_time_jump(instruction) &&
               !link_table(instruction)) {
      add(instruction, function_exit);
      instruction.is_tail_call = true;
      if (!decoded.target && !decoded.data && instruction.import.empty()) unknown_jumps_.push_back(index);
    }
    const Range* detour = std::ranges::lower_bound(tables_.detours, instruction.address, {}, &Range::low);
    for (; detour != tables_.detours.end() && detour->low == instruction.address; ++detour) {
      instruction.is_patched_edge = true;
      if (decoded.flow == Flow::jump) add_within(instruction, instruction.end());
      add_within(instruction, detour->high);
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
      const auto decoded = image_.arch->decode(image_.bytes_at(address), address);
      if (!decoded || decoded->flow == Flow::leave) return false;
      last = decoded->flow;
      if ((last == Flow::jump || last == Flow::branch) && !(decoded->target && callee->holds(*decoded->target)))
        return false;
      address = address + decoded->size;
    }
    return last != Flow::next;  // Assembly may run on into the next function.
  }

  /// Only where other edges lead to the code after the call, perhaps past some padding, is the callee worth a look.
  void unlink_calls_without_return() {
    std::vector<bool> is_target(instructions_.size() + 1);
    for (std::uint32_t index = 0; index < instructions_.size(); ++index) {
      for (const std::uint32_t next : instructions_[index].next) {
        if (next != function_exit && next != index + 1) is_target[next] = true;
      }
    }
    std::map<LinkAddress, bool> known;
    for (std::uint32_t index = 0; index + 1 < instructions_.size(); ++index) {
      Instruction& instruction = instructions_[index];
      if (!instruction.is_call() || !instruction.decoded.target ||
          (!is_target[index + 1] && !instructions_[index + 1].is_padding()))
        continue;
      const auto [answer, is_new] = known.try_emplace(*instruction.decoded.target);
      if (is_new) answer->second = never_comes_back(answer->first);
      if (answer->second) instruction.next.clear();
    }
  }

  /// A test of a CPU feature jumps to code that is used only until alternatives are applied.
  bool is_boot_time_jump(const Instruction& instruction) const {
    const Section* section =
        instruction.decoded.target ? image_.binary->section_at(*instruction.decoded.target) : nullptr;
    return section != nullptr && section->name == ".altinstr_aux";
  }

  bool link_table(Instruction& instruction) const {
    if (instruction.decoded.target || instruction.decoded.data || !instruction.import.empty() ||
        image_.kind == Image::Kind::module)
      return false;
    const std::vector<JumpTable> tables = image_.arch->jump_tables(
        image_.bytes_at(instruction.part->address).first(instruction.end() - instruction.part->address),
        instruction.part->address);
    for (const JumpTable& table : tables) {
      Cursor entries(image_.bytes_at(table.address));
      for (std::uint64_t index = 0; index < table.count && entries.remaining() >= table.entry_size; ++index) {
        const std::uint64_t entry = entries.number(table.entry_size);
        const std::uint64_t distance =
            table.is_signed ? static_cast<std::uint64_t>(sign_extend(entry, table.entry_size * 8)) : entry;
        const LinkAddress address = table.origin + distance * table.scale;
        // Clang sends the cases that cannot happen to the function's end.
        if (address == instruction.part->address + instruction.part->size) continue;
        const std::uint32_t target = graph_.instruction_at(address);
        if (target == none) break;
        add(instruction, target);
      }
      if (!instruction.next.empty()) return true;
    }
    return false;
  }

  /// An indirect jump without a table that can be read may be a tail call, or lead to whatever nothing else leads to.
  void link_orphans() {
    bool has_orphans = false;
    for (std::uint32_t index = 1; index < instructions_.size(); ++index) {
      Instruction& instruction = instructions_[index];
      if (!instruction.previous.empty() || instruction.is_padding()) continue;
      has_orphans = true;
      instruction.previous = unknown_jumps_;
      for (const std::uint32_t jump : unknown_jumps_) add(instructions_[jump], index);
    }
    if (!has_orphans) return;
    for (const std::uint32_t jump : unknown_jumps_)
      graph_.blind.push_back(fmt::format("the table of the jump at +{:#x} cannot be read",
                                         instructions_[jump].address - instructions_[jump].part->address));
  }

  const Image& image_;
  const KernelTables& tables_;
  FlowGraph& graph_;
  std::vector<Instruction>& instructions_;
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
    MicroOperations operations = image.arch->lift(image.bytes_at(linked.address), linked.address);
    graph.instructions.push_back({std::move(linked), std::move(operations)});
  }
  GraphBuilder(image, tables, graph).link();
  return graph;
}

std::uint32_t FlowGraph::instruction_at(LinkAddress address) const {
  for (auto first = instructions.begin(); first != instructions.end();) {
    const auto last = std::partition_point(
        first, instructions.end(), [&](const Instruction& instruction) { return instruction.part == first->part; });
    const auto found = std::partition_point(
        first, last, [&](const Instruction& instruction) { return instruction.address < address; });
    if (found != last && found->address == address) return static_cast<std::uint32_t>(found - instructions.begin());
    first = last;
  }
  return none;
}

std::uint32_t FlowGraph::block_of(std::uint32_t instruction) const {
  while (!starts_block(instruction)) --instruction;
  return instruction;
}

}  // namespace probeline
