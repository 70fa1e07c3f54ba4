#include "code/register_values.h"

#include <algorithm>

namespace probeline {
namespace {

ValueTerm term_of(ValueTerm::Kind kind, unsigned number, std::uint32_t instruction = 0) {
  return {kind, static_cast<std::uint8_t>(number), instruction};
}

std::uint32_t registers_of(const MemoryOperand& sum) {
  return (sum.base ? 1U << *sum.base : 0) | (sum.index ? 1U << *sum.index : 0);
}

/// Behind each instruction, the registers that some path copies or uses in an address before it writes them.
std::vector<std::uint32_t> registers_in_use(const FlowGraph& flow, const std::vector<Transfer>& transfers,
                                            std::uint32_t results) {
  std::vector<std::uint32_t> before(flow.instructions.size()), behind(flow.instructions.size());
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (std::size_t instruction = flow.instructions.size(); instruction-- > 0;) {
      const Transfer& transfer = transfers[instruction];
      for (const std::uint32_t next : flow.instructions[instruction].next)
        behind[instruction] |= next == function_exit ? 0 : before[next];
      std::uint32_t used =
          behind[instruction] & ~transfer.writes & ~(flow.instructions[instruction].is_call() ? results : 0);
      for (const MemoryAccess& access : transfer.accesses) used |= registers_of(access.address);
      if (transfer.assignment) used |= registers_of(transfer.assignment->sum);
      has_grown |= std::exchange(before[instruction], used) != used;
    }
  }
  for (std::uint32_t& registers : behind) registers &= ~results;
  return behind;
}

}  // namespace

RegisterValues::RegisterValues(const Image& image, const FlowGraph& flow)
    : image_(image), flow_(flow), before_(flow.instructions.size()) {
  // A merge may vanish again once a loop has been seen whole. That need not end, so from some pass on it stays.
  constexpr unsigned hopeful_passes = 8;
  for (const Instruction& instruction : flow.instructions)
    transfers_.push_back(image.arch->transfer(image.bytes_at(instruction.address), instruction.address));
  if (flow.instructions.empty()) return;
  in_use_ =
      registers_in_use(flow, transfers_, 1U << image.arch->return_register | 1U << image.arch->second_return_register);
  std::vector<bool> is_due(flow.instructions.size());
  is_due[0] = true;
  for (unsigned pass = 0; std::find(is_due.begin(), is_due.end(), true) != is_due.end(); ++pass) {
    for (std::uint32_t instruction = 0; instruction < flow.instructions.size(); ++instruction) {
      if (!is_due[instruction]) continue;
      is_due[instruction] = false;
      std::optional<State> state = meet(instruction, pass >= hopeful_passes);
      if (state == before_[instruction]) continue;
      before_[instruction] = std::move(state);
      for (const std::uint32_t next : flow.instructions[instruction].next) {
        if (next != function_exit) is_due[next] = true;
      }
    }
  }
}

std::optional<RegisterValues::State> RegisterValues::meet(std::uint32_t instruction, bool keeps_merges) {
  std::optional<State> met;
  const auto join = [&](const State& other) {
    for (unsigned number = 0; number < other.registers.size(); ++number) {
      const SymbolicValue merged{term_of(ValueTerm::Kind::merged, number, instruction)};
      if (other.registers[number] != met->registers[number] && (keeps_merges || other.registers[number] != merged))
        met->registers[number] = merged;
    }
    std::erase_if(met->slots, [&](const auto& slot) {
      const auto same = other.slots.find(slot.first);
      return same == other.slots.end() || same->second != slot.second;
    });
  };
  if (instruction == 0) {
    met.emplace();
    for (unsigned number = 0; number < met->registers.size(); ++number)
      met->registers[number] = {term_of(ValueTerm::Kind::at_entry, number)};
  }
  for (const std::uint32_t previous : flow_.instructions[instruction].previous) {
    if (!reaches(previous)) continue;
    State incoming = after(previous, lowest_shared_slot_);
    met ? join(incoming) : void(met = std::move(incoming));
  }
  if (keeps_merges && met && before_[instruction] && flow_.instructions[instruction].previous.size() > 1)
    join(*before_[instruction]);
  return met;
}

SymbolicAddress RegisterValues::evaluate(const State& state, std::uint32_t instruction,
                                         const MemoryOperand& sum) const {
  const Instruction& at = flow_.instructions[instruction];
  SymbolicAddress address{(sum.base ? state.registers.at(*sum.base) : SymbolicValue()) + sum.displacement};
  // A module's instruction has zeros in place of an address, or counts from itself.
  if (image_.kind == Image::Kind::module && !sum.base && at.decoded.data)
    address.base = {.offset = static_cast<std::int64_t>(at.decoded.data->value)};
  if (!sum.base && !at.import.empty()) address.base = {term_of(ValueTerm::Kind::made, imported_address, instruction)};
  if (!sum.index) return address;
  const SymbolicValue index = state.registers.at(*sum.index);
  if (index.term == ValueTerm() && sum.scale != unknown_scale)
    return {address.base + static_cast<std::int64_t>(static_cast<std::uint64_t>(index.offset) * sum.scale)};
  if (address.base.term == ValueTerm() && sum.scale == 1) return {index + address.base.offset};
  return {address.base, index, sum.scale};
}

void RegisterValues::access_memory(std::uint32_t instruction, std::uint8_t number, State& next) const {
  const MemoryAccess& access = transfers_[instruction].accesses[number];
  const SymbolicAddress address = evaluate(instruction, access.address);
  const bool is_slot = is_in_frame(address.base) && !address.index;
  if (access.operand && !access.writes) {
    const auto spilled = is_slot && access.size == 8 ? in_slot(instruction, address.base) : std::nullopt;
    next.registers.at(*access.operand) =
        spilled.value_or(SymbolicValue{term_of(ValueTerm::Kind::loaded, number, instruction)});
  }
  if (!access.writes) return;
  if (!is_slot)
    return void(
        next.slots.erase(next.slots.lower_bound(is_in_frame(address.base) ? address.base.offset : lowest_shared_slot_),
                         next.slots.end()));
  next.slots.erase(next.slots.upper_bound((address.base + -8).offset),
                   next.slots.lower_bound((address.base + access.size).offset));
  if (access.operand && access.size == 8) next.slots[address.base.offset] = in_register(instruction, *access.operand);
}

RegisterValues::State RegisterValues::after(std::uint32_t instruction, std::int64_t& lowest_shared_slot) const {
  const Arch& arch = *image_.arch;
  const Transfer& transfer = transfers_[instruction];
  const bool is_call =
      flow_.instructions[instruction].is_call() && flow_.instructions[instruction].callee != "__fentry__";
  State next = *before_[instruction];
  // A compiler that goes on using a register knows that the callee keeps it, as a paravirtual operation does.
  const std::uint32_t written = transfer.writes | (is_call ? ~(arch.preserved_registers | in_use_[instruction]) : 0);
  for (unsigned number = 0; number < arch.registers.size(); ++number) {
    if ((written >> number & 1) != 0) next.registers[number] = {term_of(ValueTerm::Kind::made, number, instruction)};
  }
  if (is_call) next.slots.erase(next.slots.lower_bound(lowest_shared_slot_), next.slots.end());
  for (std::size_t number = 0; number < transfer.accesses.size(); ++number)
    access_memory(instruction, static_cast<std::uint8_t>(number), next);
  if (const auto& assignment = transfer.assignment) {
    const SymbolicAddress sum = evaluate(instruction, assignment->sum);
    SymbolicValue& value = next.registers.at(assignment->to) =
        sum.index ? SymbolicValue{term_of(ValueTerm::Kind::indexed, 0, instruction)} : sum.base;
    value.is_narrow |= assignment->is_narrow;
    // A frame pointer points to where its caller's is kept, and is not handed on.
    const bool is_frame_record = assignment->to == arch.frame_pointer &&
                                 in_register(instruction, assignment->to).term.kind == ValueTerm::Kind::at_entry &&
                                 in_slot(instruction, sum.base) == in_register(instruction, assignment->to);
    if (is_in_frame(sum.base) && assignment->to != arch.stack_pointer && !is_frame_record)
      lowest_shared_slot = std::min(lowest_shared_slot, sum.base.offset);
  }
  return next;
}

std::vector<std::pair<std::uint32_t, SymbolicValue>> RegisterValues::sources_of(ValueTerm merged) const {
  std::vector<std::pair<std::uint32_t, SymbolicValue>> sources;
  std::int64_t lowest_shared_slot = lowest_shared_slot_;
  for (const std::uint32_t previous : flow_.instructions[merged.instruction].previous) {
    if (reaches(previous))
      sources.emplace_back(previous, after(previous, lowest_shared_slot).registers.at(merged.number));
  }
  return sources;
}

std::optional<SymbolicValue> RegisterValues::in_slot(std::uint32_t instruction, SymbolicValue address) const {
  const auto slot = before_[instruction]->slots.find(address.offset);
  return is_in_frame(address) && slot != before_[instruction]->slots.end() ? std::optional(slot->second) : std::nullopt;
}

SymbolicValue RegisterValues::frame_address() const {
  return {term_of(ValueTerm::Kind::at_entry, image_.arch->stack_pointer),
          static_cast<std::int64_t>(image_.arch->pushed_by_call())};
}

std::optional<std::pair<unsigned, std::int64_t>> RegisterValues::frame_rule(std::uint32_t instruction) const {
  for (const unsigned number : {image_.arch->stack_pointer, image_.arch->frame_pointer}) {
    if (reaches(instruction) && is_in_frame(in_register(instruction, number)))
      return std::pair(number, frame_address().offset - in_register(instruction, number).offset);
  }
  return std::nullopt;
}

}  // namespace probeline
