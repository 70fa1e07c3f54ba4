#include "code/path_values.h"

#include <algorithm>

namespace probeline {
namespace {

using ValueKind = PathValue::Kind;

constexpr ValueId no_value{};
constexpr unsigned widest_access = 16;

}  // namespace

KnownBits CodeContext::constant_in(const Instruction& instruction, std::int64_t number) const {
  // The kernel patches this pattern at boot, to what it works out then.
  constexpr std::uint64_t runtime_constant = 0x0123456789abcdef;
  const auto word = static_cast<std::uint64_t>(number);
  const bool is_relocated =
      image.kind == Image::Kind::module && (instruction.decoded.data || !instruction.import.empty());
  const bool is_address = is_relocated || instruction.decoded.data == LinkAddress{word} ||
                          (image.is_in_kernel() && number < -(1 << 24) && image.binary->section_at({word}) != nullptr);
  return is_address || word == runtime_constant ? KnownBits() : KnownBits::of(word);
}

bool CodeContext::is_clobbered(const Instruction& call, Location location) const {
  return call.callee != "__fentry__" &&
         (location == flags_location || (image.arch->preserved_registers >> location & 1) == 0);
}

PathValues::PathValues(const CodeContext& code, const Path& path,
                       const std::map<std::size_t, Observation>& observations)
    : code_(code), values_(1) {
  const auto start_afresh = [&](ValueKind kind, std::size_t position) {
    for (Location location = 0; location < location_count; ++location)
      define(location, add({kind, position, {.to = location}}), position);
    frame_offsets_[in(position, static_cast<Location>(code.image.arch->stack_pointer))] = 0;
    last_store_in_frame_.clear();
  };
  start_afresh(ValueKind::at_entry, 0);
  for (std::size_t position = 0; position <= path.instructions.size(); ++position) {
    if (const auto seen = observations.find(position); seen != observations.end()) observe(position, seen->second);
    if (position == path.instructions.size()) break;
    if (path.instructions[position] == none) {
      start_afresh(ValueKind::unknown, position + 1);
      calls_.push_back(position);
      continue;
    }
    const Instruction& instruction = code.flow.instructions[path.instructions[position]];
    run(instruction, position);
    const bool tells_edge = instruction.decoded.flow == DecodedInstruction::Flow::branch &&
                            instruction.next.size() == 2 && !instruction.is_patched_edge &&
                            path.after(position) != none;
    if (PathValue& truth = at(tested_at(position)); tells_edge && truth.operation.opcode == Opcode::condition)
      truth.known = KnownBits::of(path.after(position) != instruction.next.front() ? 1 : 0);
    if (instruction.is_call() || (instruction.is_tail_call && path.after(position) == function_exit))
      run_call(instruction, position);
  }
  for (int round = 0; round < 2; ++round) {
    std::for_each(values_.rbegin(), values_.rend(), [&](PathValue& value) { propagate(value); });
    for (PathValue& value : values_) propagate(value);
  }
  for (std::size_t index = 0; index < accesses_.size(); ++index) {
    if (const auto address = address_of(accesses_[index])) accesses_by_start_[*address].push_back(index);
  }
}

ValueId PathValues::add(const PathValue& value) {
  values_.push_back(value);
  return ValueId{count_of(values_) - 1};
}

void PathValues::define(Location location, ValueId id, std::size_t from_position) {
  definitions_.at(location).emplace_back(from_position, id);
}

ValueId PathValues::in(std::size_t position, Location location) const {
  const auto& definitions = definitions_.at(location);
  return std::ranges::upper_bound(definitions, position, {}, &std::pair<std::size_t, ValueId>::first)[-1].second;
}

void PathValues::observe(std::size_t position, const Observation& observation) {
  for (Location location = 0; location < flags_location; ++location) {
    const KnownBits seen = observation.registers.at(location);
    // The kernel has patched the code, so what the image's instructions give is not what ran.
    if (at(in(position, location)).known.contradicts(seen)) define(location, add({.position = position}), position);
    KnownBits& known = at(in(position, location)).known;
    known = known.with(seen);
  }
  if (position == 0) memory_at_entry_ = observation.memory;
  const PathValue& flags = at(in(position, flags_location));
  if (flags.operation.opcode != Opcode::compare) return;
  const auto load = std::ranges::lower_bound(accesses_, flags.position, {}, &Access::position);
  if (observation.compared.c.mask != 0 && load != accesses_.end() && load->position == flags.position)
    at(load->value).known = result_of(Opcode::copy, load->operation.bits, observation.compared.c);
  for (const auto& [side, seen] : {std::pair(0U, observation.compared.a), std::pair(1U, observation.compared.b)}) {
    KnownBits& known = at(flags.inputs.at(side)).known;
    known = known.with(KnownBits::of(seen.value, seen.mask & low_mask(flags.operation.bits)));
  }
}

void PathValues::run(const Instruction& instruction, std::size_t position) {
  for (const MicroOperation& operation : instruction.operations) {
    PathValue value{ValueKind::computed, position, operation};
    for (std::size_t number = 0; const Input& input : {operation.a, operation.b, operation.c}) {
      const ValueId id =
          input.is_constant()
              ? add({ValueKind::constant, position, {.a = input}, {}, code_.constant_in(instruction, input.number)})
              : definitions_.at(input.location).back().second;
      if (at(id).used_bits == 0) at(id).used_bits = operation.opcode == Opcode::load ? 64 : operation.bits;
      value.inputs.at(number++) = id;
    }
    const auto [a, b, c] = value.inputs;
    if (operation.opcode == Opcode::branch || operation.opcode == Opcode::jump) tested_[position] = a;
    if (operation.opcode == Opcode::store) {
      const Access& store = accesses_.emplace_back(Access{position, operation, a, b});
      if (const auto offset = frame_offset_of(store)) last_store_in_frame_[*offset] = accesses_.size() - 1;
      if (const auto address = address_of(store); address && !memory_at_entry_.empty())
        memory_at_entry_.push_back({*address, operation.bits / 8U, {}});
    }
    if (operation.to == no_location) continue;
    const ValueId id = add(value);
    if (operation.opcode == Opcode::load) {
      const ValueId stored = last_stored(accesses_.emplace_back(Access{position, operation, a, id}));
      at(id).inputs[1] = stored;
      at(id).known = as_at_entry(accesses_.back());
    }
    propagate(at(id));
    const auto distance = operation.opcode == Opcode::copy ? 0 : at(b).known.number();
    const bool is_sum = operation.opcode == Opcode::add || operation.opcode == Opcode::copy;
    if (frame_offsets_.contains(a) && distance && (is_sum || operation.opcode == Opcode::subtract))
      frame_offsets_[id] = frame_offsets_[a] + sign_extend(is_sum ? *distance : -*distance, 64);
    // A frame that is aligned lies at an unknown distance, so it counts from a place of its own.
    if (frame_offsets_.contains(a) && operation.opcode == Opcode::bit_and)
      frame_offsets_[id] = frame_offsets_[a] - (1 << 24);
    const Arch& arch = *code_.image.arch;
    if (frame_offsets_.contains(id) && operation.to < flags_location && operation.to != arch.stack_pointer)
      lowest_shared_offset_ = std::min(lowest_shared_offset_, frame_offsets_[id]);
    define(operation.to, id, position + 1);
  }
}

void PathValues::run_call(const Instruction& call, std::size_t position) {
  for (Location location = 0; location <= flags_location; ++location) {
    if (!code_.is_clobbered(call, location)) continue;
    const bool is_result = location == code_.image.arch->return_register && !code_.keeps_result(call);
    define(location, add({is_result ? ValueKind::result : ValueKind::kept, position, {}, {in(position, location)}}),
           position + 1);
  }
  if (!code_.is_clobbered(call, flags_location)) return;
  calls_.push_back(position);
  memory_at_entry_.clear();
}

KnownBits PathValues::as_at_entry(const Access& load) const {
  const auto address = address_of(load);
  const unsigned bytes = load.operation.bits / 8U;
  for (auto one = memory_at_entry_.rbegin(); address && one != memory_at_entry_.rend(); ++one) {
    if (*address + bytes <= one->address || one->address + one->bytes <= *address) continue;
    if (*address < one->address || *address + bytes > one->address + one->bytes || one->bytes > 8) break;
    return result_of(Opcode::copy, 8 * bytes,
                     result_of(Opcode::shift_right, 64, one->known, KnownBits::of(8 * (*address - one->address))));
  }
  return {};
}

std::optional<std::int64_t> PathValues::frame_offset_of(const Access& access) const {
  const auto base = frame_offsets_.find(access.base);
  return base == frame_offsets_.end() ? std::nullopt : std::optional(base->second + access.operation.displacement);
}

ValueId PathValues::last_stored(const Access& load) {
  const auto offset = frame_offset_of(load);
  const auto own = offset ? last_store_in_frame_.find(*offset) : last_store_in_frame_.end();
  if (own == last_store_in_frame_.end() || accesses_[own->second].operation.bits < load.operation.bits) return no_value;
  const auto overwrites = [&](const auto& other) {
    return other.second > own->second && other.first + accesses_[other.second].operation.bits / 8 > *offset;
  };
  const bool is_whole = std::none_of(last_store_in_frame_.lower_bound(*offset - widest_access),
                                     last_store_in_frame_.lower_bound(*offset + load.operation.bits / 8), overwrites);
  const Access& store = accesses_[own->second];
  if (!is_whole) return no_value;
  const bool follows_call = !calls_.empty() && calls_.back() > store.position && *offset >= lowest_shared_offset_;
  return follows_call ? add({ValueKind::kept, load.position, {}, {store.value}}) : store.value;
}

void PathValues::propagate(PathValue& value) {
  if (value.kind != ValueKind::computed) return;
  MicroOperation operation = value.operation;
  std::array<ValueId, 3> inputs = value.inputs;
  if (operation.opcode == Opcode::load) {
    operation.opcode = Opcode::copy;
    inputs = {inputs[1]};
  }
  const KnownInputs before{at(inputs[0]).known, at(inputs[1]).known, at(inputs[2]).known};
  value.known = value.known.with(result_of(operation, before));
  const auto [a, b, c] = inputs_of(operation, before, value.known);
  for (std::size_t number = 0; const KnownBits known : {a, b, c}) {
    const ValueId input = inputs.at(number++);
    if (input != no_value) at(input).known = at(input).known.with(known);
  }
}

ValueId PathValues::tested_at(std::size_t position) const {
  return tested_.contains(position) ? tested_.at(position) : no_value;
}

const PathValue* PathValues::comparison_of(ValueId truth) const {
  const PathValue& condition = (*this)[truth];
  return condition.operation.opcode == Opcode::condition ? &(*this)[condition.inputs[0]] : nullptr;
}

ValueId PathValues::source_of(ValueId id) const {
  const KnownBits wanted = KnownBits::of((*this)[id].known.value, (*this)[id].known.mask & low_mask(32));
  for (ValueId last_load = id;;) {
    const PathValue& value = (*this)[id];
    const Opcode opcode = value.operation.opcode;
    if (opcode == Opcode::load) last_load = id;
    const bool is_passed_on = value.kind == ValueKind::kept || opcode == Opcode::copy || opcode == Opcode::sign_extend;
    const ValueId input = is_passed_on                                         ? value.inputs[0]
                          : opcode == Opcode::load || opcode == Opcode::insert ? value.inputs[1]
                                                                               : no_value;
    if (input == no_value) return id;
    // A callee has changed it, through a pointer or as a second result.
    if (value.kind == ValueKind::kept && (*this)[input].known.contradicts(wanted))
      return value.position == (*this)[last_load].position ? last_load : id;
    id = input;
  }
}

std::optional<std::uint64_t> PathValues::address_of(const Access& access) const {
  const auto base = access.operation.is_per_cpu ? std::nullopt : (*this)[access.base].known.number();
  return base ? std::optional(*base + static_cast<std::uint64_t>(access.operation.displacement)) : std::nullopt;
}

Stretch PathValues::between_calls(Stretch stretch) const {
  const auto before = std::ranges::lower_bound(calls_, stretch.first);
  const auto after = std::ranges::lower_bound(calls_, stretch.end);
  return {before == calls_.begin() ? 0 : before[-1] + 1, after == calls_.end() ? SIZE_MAX : *after};
}

std::vector<const PathValues::Access*> PathValues::accesses_to(std::uint64_t address, std::uint64_t bytes,
                                                               Stretch stretch) const {
  std::vector<const Access*> found;
  const auto position_of = [&](std::size_t number) { return accesses_[number].position; };
  for (auto near = accesses_by_start_.lower_bound(address - std::min<std::uint64_t>(address, widest_access - 1));
       near != accesses_by_start_.end() && near->first < address + bytes; ++near) {
    const auto& [start, numbers] = *near;
    for (auto number = std::ranges::lower_bound(numbers, stretch.end, {}, position_of); number != numbers.begin();) {
      const Access& access = accesses_[*--number];
      if (start + access.operation.bits / 8U <= address) continue;
      found.push_back(&access);
      if (access.position < stretch.first) break;
    }
  }
  std::ranges::sort(found, std::greater());
  return found;
}

KnownBits PathValues::byte_in_memory(std::uint64_t address, Stretch stretch) const {
  const auto next_call = std::ranges::lower_bound(calls_, stretch.first);
  bool may_change = next_call != calls_.end() && *next_call < stretch.end;
  bool needs_earlier = true;
  std::optional<KnownBits> found;
  for (const Access* access : accesses_to(address, 1, stretch)) {
    const bool is_earlier = access->position < stretch.first;
    if (is_earlier && !needs_earlier) break;
    const std::uint64_t shift = 8 * (address - *address_of(*access)) % 64;
    const KnownBits whole = access->operation.bits > 64 ? KnownBits() : (*this)[access->value].known;
    const KnownBits byte = KnownBits::of(whole.value >> shift, whole.mask >> shift & 0xff);
    may_change |= access->operation.opcode == Opcode::store && !is_earlier;
    found = !found ? byte : may_change || found->contradicts(byte) ? found->shared_with(byte) : found->with(byte);
    needs_earlier = !is_earlier && may_change;
  }
  // What it held before the first store or call is not known.
  return needs_earlier ? KnownBits() : found.value_or(KnownBits());
}

bool PathValues::may_have_accessed(std::uint64_t address, std::uint64_t bytes, Stretch stretch) const {
  const auto first = std::ranges::lower_bound(accesses_, stretch.first, {}, &Access::position);
  const auto end = std::ranges::lower_bound(first, accesses_.end(), stretch.end, {}, &Access::position);
  const auto may_be_anywhere = [&](const Access& access) {
    return !access.operation.is_per_cpu && (!address_of(access) || access.operation.c != Input());
  };
  return !accesses_to(address, bytes, stretch).empty() || std::any_of(first, end, may_be_anywhere);
}

KnownBits PathValues::in_memory(std::uint64_t address, unsigned bytes, Stretch stretch) const {
  KnownBits word = KnownBits::of(0, ~low_mask(8 * bytes));
  for (unsigned index = 0; index < std::min(bytes, 8U); ++index) {
    const KnownBits byte = byte_in_memory(address + index, stretch);
    word = word.with({byte.value << 8 * index, byte.mask << 8 * index});
  }
  return word;
}

}  // namespace probeline
