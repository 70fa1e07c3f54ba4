#include "code/ssa_form.h"

#include <algorithm>

namespace probeline {
namespace {

Definition definition_of(Definition::Kind kind, std::integral auto number, std::uint32_t instruction = 0) {
  return {kind, static_cast<std::int16_t>(number), instruction};
}

/// Those that it copies, adds or takes as an address. Other operations may read a register and ignore its value.
LocationSet locations_needed_by(const MicroOperation& operation) {
  constexpr std::array passing_on{Opcode::copy,       Opcode::sign_extend, Opcode::add,
                                  Opcode::shift_left, Opcode::multiply,    Opcode::select};
  if (operation.is_access()) return set_of(operation.a.location);
  const bool passes_on = operation.bits >= 32 && std::ranges::count(passing_on, operation.opcode) != 0;
  return passes_on ? set_of(operation.a.location) | set_of(operation.b.location) : 0;
}

/// After each instruction, the registers besides `results` that some path needs before it writes them.
std::vector<LocationSet> registers_in_use(const FlowGraph& flow, LocationSet results) {
  const std::size_t count = flow.instructions.size();
  std::vector<LocationSet> before(count), after(count), kept(count);
  for (std::size_t index = 0; index < count; ++index) {
    LocationSet written = 0;
    for (const MicroOperation& operation : flow.instructions[index].operations) {
      before[index] |= locations_needed_by(operation) & ~written & ~results;
      written |= set_of(operation.to);
    }
    kept[index] = ~written;
  }
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (std::size_t index = count; index-- > 0;) {
      for (const std::uint32_t next : flow.instructions[index].next)
        after[index] |= next == function_exit ? 0 : before[next];
      has_grown |= (after[index] & kept[index] & ~before[index]) != 0;
      before[index] |= after[index] & kept[index];
    }
  }
  return after;
}

/// What a shift or a product multiplies its `a` by.
std::optional<unsigned> scale_of(const MicroOperation& operation, SymbolicValue b) {
  constexpr std::int64_t longest_shift = 20;
  const bool is_positive = b.is_constant() && b.offset > 0;
  if (operation.opcode == Opcode::shift_left && is_positive && b.offset < longest_shift) return 1U << b.offset;
  if (operation.opcode != Opcode::multiply) return std::nullopt;
  return is_positive && b.offset < 1 << longest_shift ? static_cast<unsigned>(b.offset) : unknown_scale;
}

}  // namespace

SsaForm::SsaForm(const Arch& arch, const FlowGraph& flow)
    : arch_(arch),
      flow_(flow),
      in_use_(registers_in_use(flow, set_of(arch.return_register) | set_of(arch.second_return_register))),
      before_(flow.instructions.size()),
      after_(flow.instructions.size()) {
  // A merge may vanish again once a loop has been seen whole. That need not end, so from some pass on it stays.
  constexpr unsigned hopeful_passes = 8;
  const std::uint32_t count = count_of(flow.instructions);
  std::size_t operations = 0;
  for (const Instruction& instruction : flow.instructions)
    first_inputs_.push_back(std::exchange(operations, operations + instruction.operations.size()));
  inputs_.resize(operations);
  std::vector<bool> is_due(count);
  if (count != 0) is_due[0] = true;
  for (unsigned pass = 0; std::find(is_due.begin(), is_due.end(), true) != is_due.end(); ++pass) {
    for (std::uint32_t index = 0; index < count; ++index) {
      if (!is_due[index]) continue;
      is_due[index] = false;
      std::optional<State> state = meet(index, pass >= hopeful_passes);
      if (!state || (reaches(index) && *state == *before_[index])) continue;
      for (;; ++index) {
        if (!reaches(index)) before_[index] = std::make_unique<State>();
        *before_[index] = *state;
        run(index, *state);
        if (index + 1 == count || flow.starts_block(index + 1)) break;
      }
      after_[index] = std::make_unique<State>(std::move(*state));
      for (const std::uint32_t next : flow.instructions[index].next) {
        if (next != function_exit) is_due[next] = true;
      }
    }
  }
}

const SsaForm::Slot* SsaForm::State::slot_at(std::int64_t offset) const {
  const auto slot = std::ranges::lower_bound(slots, offset, {}, &Slot::offset);
  return slot != slots.end() && slot->offset == offset ? &*slot : nullptr;
}

void SsaForm::State::doubt_slots_from(std::int64_t offset) {
  for (Slot& slot : slots) {
    if (slot.offset + slot.size > offset) slot = {slot.offset, slot.size, false, {slot.stored.definition}};
  }
}

void SsaForm::State::join(const State& other, std::uint32_t instruction, bool keeps_merges) {
  const auto merge = [&](auto& own, const auto& others, const auto& merged) {
    if (others != own && (keeps_merges || others != merged)) own = merged;
  };
  for (std::size_t location = 0; location < held.size(); ++location) {
    const Definition merged = definition_of(Definition::Kind::merged, location, instruction);
    merge(held[location].definition, other.held[location].definition, merged);
    merge(held[location].value, other.held[location].value, SymbolicValue{merged});
  }
  lowest_shared = std::min(lowest_shared, other.lowest_shared);
  for (const Slot& slot : other.slots) {
    const auto place = std::ranges::lower_bound(slots, slot.offset, {}, &Slot::offset);
    if (place == slots.end() || place->offset != slot.offset) slots.insert(place, {slot.offset, slot.size});
  }
  for (Slot& slot : slots) {
    const Slot* found = other.slot_at(slot.offset);
    const Slot others = found != nullptr ? *found : Slot();
    merge(slot.stored.definition, others.stored.definition,
          definition_of(Definition::Kind::merged_slot, slot.offset, instruction));
    if (!slot.is_known || !others.is_known || slot.stored.value != others.stored.value)
      slot = {slot.offset, std::max(slot.size, others.size), false, {slot.stored.definition}};
  }
}

std::optional<SsaForm::State> SsaForm::meet(std::uint32_t instruction, bool keeps_merges) const {
  std::optional<State> met;
  if (instruction == 0) {
    met.emplace();
    for (std::size_t location = 0; location < met->held.size(); ++location) {
      const Definition given = definition_of(Definition::Kind::at_entry, location);
      met->held[location] = {given, {given}};
    }
  }
  const std::vector<std::uint32_t>& previous = flow_.instructions[instruction].previous;
  for (const std::uint32_t from : previous) {
    if (after_[from] && met) met->join(*after_[from], instruction, keeps_merges);
    if (after_[from] && !met) met = *after_[from];
  }
  if (keeps_merges && met && before_[instruction] && previous.size() + (instruction == 0 ? 1 : 0) > 1)
    met->join(*before_[instruction], instruction, true);
  return met;
}

void SsaForm::run(std::uint32_t instruction, State& state) {
  const Instruction& code = flow_.instructions[instruction];
  std::array<Use, location_count - first_temporary> temporaries;
  const auto at = [&](Location location) -> Use& {
    return location < first_temporary ? state.held.at(location) : temporaries.at(location - first_temporary);
  };
  const auto read = [&](Input input) {
    return input.is_constant() ? Use{.value = {.offset = input.number}} : at(input.location);
  };
  for (Definition made{Definition::Kind::computed, 0, instruction}; const MicroOperation& operation : code.operations) {
    inputs_[index_of(made)] = {read(operation.a), read(operation.b), read(operation.c)};
    if (operation.opcode == Opcode::store) run_store(made, state);
    if (operation.to != no_location) {
      const SymbolicValue value = operation.opcode == Opcode::load ? run_load(made, state) : fold(made);
      if (operation.to < flags_location) note_shared(instruction, operation.to, value, state);
      at(operation.to) = {made, value};
    }
    ++made.number;
  }
  if (!code.is_call() || code.callee == "__fentry__") return;
  // A compiler that goes on using a register knows that the callee keeps it, as a paravirtual operation does.
  const LocationSet kept = arch_.preserved_registers | in_use_[instruction];
  for (Location location = 0; location < first_temporary; ++location) {
    const Definition left = definition_of(Definition::Kind::clobbered, location, instruction);
    if ((kept & set_of(location)) == 0) at(location) = {left, {left}};
  }
  state.doubt_slots_from(state.lowest_shared);
}

// A module's instruction has zeros in place of an address, or counts from itself.
SymbolicValue SsaForm::relocated(std::uint32_t instruction, SymbolicValue constant) const {
  const Instruction& code = flow_.instructions[instruction];
  if (!code.import.empty()) return {definition_of(Definition::Kind::imported, 0, instruction)};
  return code.decoded.data ? SymbolicValue{.offset = static_cast<std::int64_t>(code.decoded.data->value)} : constant;
}

SymbolicValue SsaForm::fold(Definition computed) const {
  const MicroOperation& operation = *operation_of(computed);
  const SymbolicValue a = inputs_of(computed)[0].value;
  const SymbolicValue b = inputs_of(computed)[1].value;
  const auto sized = [&](SymbolicValue value) {
    value.is_narrow |= operation.bits < 64;
    return operation.bits < 32 ? SymbolicValue{computed} : value;
  };
  const auto times = [](SymbolicValue value, std::uint64_t factor) {
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(value.offset) * factor);
  };
  if (operation.opcode == Opcode::copy || operation.opcode == Opcode::sign_extend) {
    if (operation.a.is_constant()) return sized(relocated(computed.instruction, a));
    // What an instruction loads and extends is one value.
    const bool is_own = a.term == inputs_of(computed)[0].definition && a.term.instruction == computed.instruction;
    return is_own && operation.a.location >= first_temporary && load_of(a.term) ? a : sized(a);
  }
  if (operation.opcode == Opcode::add && b.is_constant()) return sized(a + b.offset);
  if (operation.opcode == Opcode::add && a.is_constant()) return sized(b + a.offset);
  if (operation.opcode == Opcode::subtract && b.is_constant()) return sized(a + times(b, UINT64_MAX));
  const unsigned scale = a.is_constant() ? scale_of(operation, b).value_or(unknown_scale) : unknown_scale;
  return scale != unknown_scale ? sized({.offset = times(a, scale), .is_narrow = a.is_narrow})
                                : SymbolicValue{computed};
}

SymbolicValue SsaForm::run_load(Definition load, const State& state) {
  const MemoryAccess access = access_of(load);
  const Slot* slot =
      is_in_frame(access.address.base) && !access.address.index ? state.slot_at(access.address.base.offset) : nullptr;
  if (slot == nullptr) return {load};
  inputs_[index_of(load)][1] = slot->stored;
  return slot->is_known && access.size == slot->size ? slot->stored.value : SymbolicValue{load};
}

void SsaForm::run_store(Definition store, State& state) const {
  const MicroOperation& operation = *operation_of(store);
  const SymbolicAddress address = access_of(store).address;
  const std::int64_t offset = address.base.offset;
  if (!is_in_frame(address.base)) return state.doubt_slots_from(state.lowest_shared);
  if (address.index || operation.c != Input() || !std::in_range<std::int16_t>(offset))
    return state.doubt_slots_from(offset);
  // A constant may wait for its relocation.
  const bool is_known = operation.bits == 64 && !operation.b.is_constant();
  const Slot slot{static_cast<std::int16_t>(offset),
                  static_cast<std::uint8_t>(operation.bits / 8),
                  is_known,
                  {store, is_known ? inputs_of(store)[1].value : SymbolicValue()}};
  std::erase_if(state.slots,
                [&](const Slot& old) { return old.offset < offset + slot.size && offset < old.offset + old.size; });
  state.slots.insert(std::ranges::lower_bound(state.slots, offset, {}, &Slot::offset), slot);
}

void SsaForm::note_shared(std::uint32_t instruction, Location to, SymbolicValue value, State& state) const {
  const SymbolicAddress sum = sum_of(value).value_or(SymbolicAddress{value});
  const SymbolicValue pointer = sum.index && is_in_frame(*sum.index) ? *sum.index + sum.base.offset : sum.base;
  if (to == arch_.stack_pointer || !is_in_frame(pointer)) return;
  // A frame pointer points to where its caller's is kept, and is not handed on.
  const SymbolicValue old = in_register(instruction, to);
  if (to != arch_.frame_pointer || old.term.kind != Definition::Kind::at_entry || in_slot(instruction, pointer) != old)
    state.lowest_shared = std::min(state.lowest_shared, pointer.offset);
}

const MicroOperation* SsaForm::operation_of(Definition definition) const {
  if (definition.kind != Definition::Kind::computed) return nullptr;
  return &flow_.instructions[definition.instruction].operations[static_cast<std::size_t>(definition.number)];
}

std::optional<SymbolicAddress> SsaForm::sum_of(SymbolicValue value) const {
  const MicroOperation* operation = operation_of(value.term);
  if (operation == nullptr || operation->bits < 32) return std::nullopt;
  const auto& [a, b, c] = inputs_of(value.term);
  if (const auto scale = scale_of(*operation, b.value))
    return SymbolicAddress{relocated(value.term.instruction, {}) + value.offset, a.value, *scale};
  if (operation->opcode != Opcode::add) return std::nullopt;
  const MicroOperation* scaling = operation->b.location >= first_temporary ? operation_of(b.definition) : nullptr;
  const auto scale = scaling != nullptr ? scale_of(*scaling, inputs_of(b.definition)[1].value) : std::nullopt;
  const SymbolicValue base = operation->a.is_constant() ? relocated(value.term.instruction, a.value) : a.value;
  return SymbolicAddress{base + value.offset, scale ? inputs_of(b.definition)[0].value : b.value, scale.value_or(1)};
}

MemoryAccess SsaForm::access_of(Definition computed) const {
  const MicroOperation& operation = *operation_of(computed);
  const Use& base = inputs_of(computed)[0];
  const SymbolicValue address = base.value + operation.displacement;
  // Only a sum that the instruction itself makes is taken apart. Any other may be a variable.
  const bool is_own = operation.a.location >= first_temporary && !operation.a.is_constant();
  const MicroOperation* sum = is_own ? operation_of(base.definition) : nullptr;
  const bool is_from_constant = sum != nullptr && sum->a.is_constant();
  const auto parts = is_from_constant ? sum_of({base.definition, operation.displacement})
                     : is_own && address.term.instruction == computed.instruction ? sum_of(address)
                                                                                  : std::nullopt;
  const auto count = static_cast<unsigned>(std::max<std::int64_t>(operation.c.number, 1));
  return {operation.a.is_constant() ? SymbolicAddress{relocated(computed.instruction, address)}
                                    : parts.value_or(SymbolicAddress{address}),
          operation.bits / 8U * count,
          operation.opcode == Opcode::load,
          operation.opcode == Opcode::store,
          operation.is_per_cpu,
          static_cast<std::size_t>(computed.number)};
}

std::optional<MemoryAccess> SsaForm::load_of(Definition definition) const {
  const MicroOperation* operation = operation_of(definition);
  return operation != nullptr && operation->opcode == Opcode::load ? std::optional(access_of(definition))
                                                                   : std::nullopt;
}

std::vector<MemoryAccess> SsaForm::accesses(std::uint32_t instruction) const {
  const MicroOperations& operations = flow_.instructions[instruction].operations;
  std::vector<MemoryAccess> all;
  for (std::size_t number = 0; number < operations.size(); ++number) {
    const MicroOperation& operation = operations[number];
    if (!operation.is_access()) continue;
    const MicroOperation* last = all.empty() ? nullptr : &operations[all.back().operation];
    if (last != nullptr && last->a == operation.a && last->displacement == operation.displacement)
      all.back().writes = true;
    else
      all.push_back(access_of(definition_of(Definition::Kind::computed, number, instruction)));
  }
  return all;
}

std::vector<std::pair<std::uint32_t, SsaForm::Use>> SsaForm::sources_of(Definition merged) const {
  std::vector<std::pair<std::uint32_t, Use>> sources;
  for (const std::uint32_t previous : flow_.instructions[merged.instruction].previous) {
    if (!after_[previous]) continue;
    if (merged.kind == Definition::Kind::merged)
      sources.emplace_back(previous, after_[previous]->held.at(static_cast<std::size_t>(merged.number)));
    else if (const Slot* slot = after_[previous]->slot_at(merged.number))
      sources.emplace_back(previous, slot->stored);
  }
  return sources;
}

std::optional<SymbolicValue> SsaForm::in_slot(std::uint32_t instruction, SymbolicValue address) const {
  const Slot* slot = is_in_frame(address) ? before_[instruction]->slot_at(address.offset) : nullptr;
  return slot != nullptr && slot->is_known ? std::optional(slot->stored.value) : std::nullopt;
}

SymbolicValue SsaForm::frame_address() const {
  return {definition_of(Definition::Kind::at_entry, arch_.stack_pointer),
          static_cast<std::int64_t>(arch_.pushed_by_call())};
}

std::optional<std::pair<unsigned, std::int64_t>> SsaForm::frame_rule(std::uint32_t instruction) const {
  for (const unsigned number : {arch_.stack_pointer, arch_.frame_pointer}) {
    if (reaches(instruction) && is_in_frame(in_register(instruction, number)))
      return std::pair(number, frame_address().offset - in_register(instruction, number).offset);
  }
  return std::nullopt;
}

}  // namespace probeline
