#include "code/machine_state.h"

#include "base/errno_names.h"

namespace probeline {
namespace {

/// Only distances within the frame matter, so any address will do for the stack.
constexpr std::uint64_t stack_top = 0xfedc'ba98'7654'0008;
constexpr std::uint64_t largest_frame = 1 << 20;

bool is_on_stack(std::uint64_t address) { return stack_top - address < largest_frame; }

std::uint64_t bit_of(const Input& input) { return input.is_constant() ? 0 : std::uint64_t{1} << input.location; }

}  // namespace

MachineState::MachineState(const CodeContext& code, std::uint64_t wanted)
    : code_(&code), wanted_(KnownBits::of(wanted)), lowest_shared_(stack_top) {
  cells_.fill(fresh(0));
  cells_.at(code.image.arch->stack_pointer) = fresh(0, KnownBits::of(stack_top));
}

void MachineState::open_frame() {
  cells_.at(code_->image.arch->stack_pointer) = fresh(0, KnownBits::of(stack_top - largest_frame / 2));
}

MachineState::Cell MachineState::fresh(std::uint32_t instruction, KnownBits known) const {
  return {known, instruction, known.with(wanted_)};
}

// Code for an `int` leaves the upper half to chance, and errors fit the lower one.
bool MachineState::may_be_wanted(const Cell& cell) const {
  const KnownBits lower_half = KnownBits::of(wanted_.value, low_mask(32));
  return cell.made_by != none && !cell.known.contradicts(lower_half);
}

bool MachineState::learn(Location location, KnownBits known) {
  Cell& cell = cells_.at(location);
  if (is_on_stack(cell.known.value)) return true;
  if (cell.known.contradicts(KnownBits::of(known.value, known.mask & low_mask(32)))) return false;
  cell.known = known.with(cell.known);
  cell.supposed = cell.known.with(cell.supposed);
  return true;
}

MachineState::Cell MachineState::load(std::optional<std::uint64_t> address, unsigned bytes,
                                      std::uint32_t instruction) const {
  const KnownBits upper_part = KnownBits::of(0, ~low_mask(8 * bytes));
  auto holder = address ? memory_.upper_bound(*address) : memory_.begin();
  if (holder == memory_.begin() || *address + bytes > std::prev(holder)->first + std::prev(holder)->second.bytes)
    return fresh(instruction, upper_part);
  const auto& [start, stored] = *std::prev(holder);
  const auto part_of = [shift = 8 * (*address - start), upper_part](KnownBits whole) {
    return upper_part.with({whole.value >> shift, whole.mask >> shift});
  };
  return {part_of(stored.cell.known), stored.cell.made_by, part_of(stored.cell.supposed)};
}

void MachineState::store(std::optional<std::uint64_t> address, unsigned bytes, const Cell& cell) {
  if (!address) return forget_shared_memory();
  std::erase_if(memory_, [&](const auto& other) {
    return other.first < *address + bytes && *address < other.first + other.second.bytes;
  });
  if (bytes <= 8) memory_[*address] = {bytes, cell};
}

void MachineState::note_shared(const Cell& pointer) {
  if (is_on_stack(pointer.known.value)) lowest_shared_ = std::min(lowest_shared_, pointer.known.value);
}

void MachineState::forget_shared_memory() {
  std::erase_if(memory_, [&](const auto& one) { return !is_on_stack(one.first) || one.first >= lowest_shared_; });
}

void MachineState::run_call(std::uint32_t instruction) {
  const Instruction& call = code_->flow.instructions[instruction];
  const Arch& arch = *code_->image.arch;
  if (!code_->is_clobbered(call, flags_location)) return;
  for (const unsigned number : arch.argument_registers) note_shared(cells_.at(number));
  forget_shared_memory();
  for (Location location = 0; location <= flags_location; ++location) {
    const bool is_kept = location == arch.return_register && code_->keeps_result(call);
    // Code that reads another register after a call knows that the callee leaves it alone, as a result or not.
    const bool holds_result =
        location != arch.return_register && cells_.at(location).known.number(32) == wanted_.number(32);
    if (code_->is_clobbered(call, location) && !is_kept && !holds_result) cells_.at(location) = fresh(instruction);
  }
}

void MachineState::run(std::uint32_t index) {
  const Instruction& instruction = code_->flow.instructions[index];
  const auto read = [&](const Input& input) {
    return input.is_constant() ? fresh(index, code_->constant_in(instruction, input.number))
                               : cells_.at(input.location);
  };
  tested_ = {};
  for (const MicroOperation& operation : instruction.operations) {
    const Cell a = read(operation.a), b = read(operation.b), c = read(operation.c);
    const auto base = operation.is_per_cpu ? std::nullopt : a.known.number();
    const auto address =
        base ? std::optional(*base + static_cast<std::uint64_t>(operation.displacement)) : std::nullopt;
    if (operation.opcode == Opcode::branch) tested_ = a;
    if (operation.opcode == Opcode::store) {
      note_shared(b);
      if (operation.c != Input()) note_shared(a);
      if (!operation.is_per_cpu) store(operation.c == Input() ? address : std::nullopt, operation.bits / 8U, b);
    }
    if (operation.to == no_location) continue;
    const auto supposing = [&](const Cell& input) { return input.made_by == a.made_by ? input.supposed : input.known; };
    Cell result{result_of(operation, {a.known, b.known, c.known}), a.made_by,
                result_of(operation, {a.supposed, supposing(b), supposing(c)})};
    if (operation.opcode == Opcode::load) result = load(address, operation.bits / 8U, index);
    const bool is_copy =
        operation.opcode == Opcode::copy || operation.opcode == Opcode::sign_extend || operation.opcode == Opcode::load;
    const bool is_own_value =
        operation.to < flags_location && (!is_copy || result.supposed.number(32) != wanted_.number(32));
    cells_.at(operation.to) =
        is_own_value && !(is_copy && result.made_by == none) ? fresh(index, result.known) : result;
  }
  if (instruction.is_call()) run_call(index);
}

bool MachineState::take_edge(std::uint32_t index, std::uint32_t next) {
  const Instruction& instruction = code_->flow.instructions[index];
  if (instruction.decoded.flow == DecodedInstruction::Flow::branch && instruction.next.size() == 2 &&
      !instruction.is_patched_edge) {
    const bool is_taken = next != instruction.next.front();
    if (tested_.known.truth() == !is_taken) return false;
    const std::uint32_t refuted = tested_.supposed.truth() == !is_taken ? tested_.made_by : none;
    const auto refute = [&](Cell& cell) {
      if (cell.made_by == refuted && !cell.known.number(32)) cell = {cell.known, none, cell.known};
    };
    std::ranges::for_each(cells_, refute);
    for (auto& [address, stored] : memory_) refute(stored.cell);
  }
  if (next == function_exit && instruction.is_tail_call) run_call(index);
  return true;
}

void MachineState::forget_all_but(std::uint64_t live_locations) {
  for (Location location = 0; location < location_count; ++location) {
    if ((live_locations >> location & 1) == 0) cells_.at(location) = fresh(0);
  }
}

void MachineState::widen(const MachineState& other) {
  const auto meet = [&](Cell& own, const Cell& others) {
    if (own != others && own.known.number(32) != wanted_.number(32))
      own = may_be_wanted(own) ? fresh(0) : Cell{own.known.shared_with(others.known)};
  };
  for (Location location = 0; location < location_count; ++location) meet(cells_.at(location), other[location]);
  std::erase_if(memory_, [&](const auto& one) {
    return !other.memory_.contains(one.first) || other.memory_.at(one.first) != one.second;
  });
}

bool MachineState::keep_shared_bits(const MachineState& other) {
  bool has_changed = other.lowest_shared_ < lowest_shared_;
  lowest_shared_ = std::min(lowest_shared_, other.lowest_shared_);
  const auto share = [&](Cell& own, KnownBits others) {
    const KnownBits shared = own.known.shared_with(others);
    if (shared == own.known) return;
    own = fresh(0, shared);
    has_changed = true;
  };
  for (Location location = 0; location < location_count; ++location) share(cells_.at(location), other[location].known);
  for (auto& [address, stored] : memory_) share(stored.cell, other.load(address, stored.bytes, 0).known);
  return has_changed;
}

std::uint64_t MachineState::holders_of_errors() const {
  const auto is_error = [](const Cell& cell) {
    return is_error_number(sign_extend(cell.known.number(32).value_or(0), 32));
  };
  std::uint64_t holders = 0;
  for (Location location = 0; location < flags_location; ++location)
    holders |= std::uint64_t{is_error(cells_.at(location))} << location;
  const bool is_in_memory = std::ranges::any_of(memory_, [&](const auto& one) { return is_error(one.second.cell); });
  return holders | std::uint64_t{is_in_memory} << flags_location;
}

std::vector<std::uint64_t> live_locations(const CodeContext& code) {
  const Arch& arch = *code.image.arch;
  const std::vector<Instruction>& instructions = code.flow.instructions;
  std::uint64_t arguments = 0;
  for (const unsigned number : arch.argument_registers) arguments |= std::uint64_t{1} << number;
  std::vector<std::uint64_t> live(instructions.size());
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    for (std::size_t index = instructions.size(); index-- > 0;) {
      const Instruction& instruction = instructions[index];
      std::uint64_t needed = std::uint64_t{1} << arch.stack_pointer;
      for (const std::uint32_t next : instruction.next)
        needed |= next == function_exit ? std::uint64_t{1} << arch.return_register : live[next];
      if (instruction.is_call()) needed |= arguments;
      for (auto operation = instruction.operations.rbegin(); operation != instruction.operations.rend(); ++operation)
        needed =
            (needed & ~bit_of({operation->to})) | bit_of(operation->a) | bit_of(operation->b) | bit_of(operation->c);
      has_grown |= std::exchange(live[index], needed) != needed;
    }
  }
  return live;
}

}  // namespace probeline
