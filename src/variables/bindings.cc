#include "variables/bindings.h"

#include <algorithm>

namespace probeline {
namespace {

std::optional<std::size_t> range_at(const Variable& variable, LinkAddress address) {
  const std::vector<LiveRange>& ranges = variable.locations().ranges;
  const auto found = std::ranges::find_if(ranges, [&](const LiveRange& range) {
    return Range{range.from.address, range.to.address}.holds(address);
  });
  return found == ranges.end() ? std::nullopt : std::optional(static_cast<std::size_t>(found - ranges.begin()));
}

}  // namespace

std::optional<SymbolicValue> Bindings::evaluate(const Expression& expression, std::uint32_t instruction, int depth) {
  if (!expression || depth == 8) return std::nullopt;
  const Node& node = *expression;
  const auto left = evaluate(node.left, instruction, depth + 1);
  const bool is_general = node.number < image_.arch->registers.size();
  switch (node.operation) {
    case Operation::read_register:
      return is_general ? std::optional(values_.in_register(instruction, static_cast<unsigned>(node.number)))
                        : std::nullopt;
    case Operation::register_at_entry:
      return is_general
                 ? std::optional(SymbolicValue{{Definition::Kind::at_entry, static_cast<std::uint8_t>(node.number)}})
                 : std::nullopt;
    case Operation::constant:
    case Operation::static_address:
      return SymbolicValue{.offset = static_cast<std::int64_t>(node.number)};
    case Operation::call_frame_address:
      return values_.frame_address();
    case Operation::frame_base: {
      const auto locals = image_.locals(entry_, entry_.real);
      const auto range = locals ? range_at((*locals)->function, flow_.instructions[instruction].address) : std::nullopt;
      return range ? evaluate((*locals)->function.storage_in(*range).front().expression, instruction, depth + 1)
                   : std::nullopt;
    }
    case Operation::load:
      return left && node.number == 8 ? values_.in_slot(instruction, *left) : std::nullopt;
    case Operation::add:
      return left && constant_in(node.right) ? std::optional(*left + static_cast<std::int64_t>(node.right->number))
                                             : std::nullopt;
    default:
      return std::nullopt;
  }
}

std::vector<std::pair<Definition, Binding>> Bindings::bound_at(const Variable& variable, std::uint32_t scope,
                                                               const Storage& storage, std::uint32_t instruction) {
  std::vector<std::pair<Definition, Binding>> bound;
  std::uint64_t bit = 0;
  for (const Piece& piece : storage) {
    const std::uint64_t part = std::exchange(bit, bit + piece.bits) / 8;
    auto value = values_.reaches(instruction) ? evaluate(piece.expression, instruction) : std::nullopt;
    if (value && piece.kind == Piece::Kind::memory) {
      if (storage.size() == 1) bound.push_back({value->term, {&variable, scope, value->offset, 0, true}});
      value = values_.in_slot(instruction, *value);
    }
    if (value) bound.push_back({value->term, {&variable, scope, value->offset, part, false, value->is_narrow}});
  }
  return bound;
}

void Bindings::add_scope(std::uint32_t scope) {
  const auto locals = scopes_.insert(scope).second ? image_.locals(entry_, scope) : fail(Error());
  if (!locals) return;
  for (const Variable& variable : (*locals)->variables) {
    const Locations& locations = variable.locations();
    for (std::size_t index = 0; index < locations.ranges.size(); ++index) {
      const Storage storage = variable.storage_in(index);
      const std::array own{Range{locations.ranges[index].from.address, locations.ranges[index].to.address}};
      for (const Range& range : locations.is_list ? std::span<const Range>(own) : entry_.unit->ranges_of(scope)) {
        // A range of no length is for the statements that left no instruction there.
        for (std::uint32_t first = flow_.instruction_at(range.low), instruction = first;
             instruction < flow_.instructions.size() &&
             (instruction == first || range.holds(flow_.instructions[instruction].address));
             ++instruction) {
          for (const auto& [term, binding] : bound_at(variable, scope, storage, instruction)) {
            std::vector<Binding>& known = by_term_[term];
            if ((term != Definition() || binding.is_address) && std::ranges::count(known, binding) == 0)
              known.push_back(binding);
          }
        }
      }
    }
  }
}

std::span<const Binding> Bindings::of(Definition term) const {
  const auto found = by_term_.find(term);
  return found == by_term_.end() ? std::span<const Binding>() : found->second;
}

std::optional<SymbolicValue> Bindings::value_at(const Variable& variable, std::uint32_t instruction) {
  const auto range = range_at(variable, flow_.instructions[instruction].address);
  const Storage storage = range ? variable.storage_in(*range) : Storage();
  if (storage.size() != 1) return std::nullopt;
  for (const auto& [term, now] : bound_at(variable, none, storage, instruction)) {
    if (!now.is_address) return SymbolicValue{term, now.offset, now.is_narrow};
  }
  return std::nullopt;
}

Bindings::Standing Bindings::standing_at(const Binding& binding, Definition term, std::uint32_t instruction) {
  const auto range = range_at(*binding.variable, flow_.instructions[instruction].address);
  if (!range) return Standing::unknown;
  Standing standing = Standing::unknown;
  for (const auto& [its_term, now] :
       bound_at(*binding.variable, binding.scope, binding.variable->storage_in(*range), instruction)) {
    if (now.part == binding.part && now.is_address == binding.is_address)
      standing = its_term == term && now.offset == binding.offset ? Standing::holds : Standing::holds_another;
  }
  return standing;
}

}  // namespace probeline
