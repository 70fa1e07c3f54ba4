#include "follow/call_targets.h"

#include <algorithm>

namespace probeline {
namespace {

const Symbol* function_stored_at(const Image& image, LinkAddress slot) {
  const LinkAddress target = image.binary->pointer_at(slot);
  const Symbol* symbol = target.value == 0 ? nullptr : image.symbols().function_at(target);
  return symbol != nullptr && symbol->address == target ? symbol : nullptr;
}

/// Finding the variables of a type would take reading every unit. So a table is any data of the right size that has
/// functions where the type has them, and nowhere else.
bool has_shape_of(const Image& image, const Symbol& data, std::uint64_t size, const std::vector<Member>& members) {
  constexpr std::uint64_t most_padding = 64;
  if (data.is_code() || (data.has_stated_size ? data.size != size : data.kallsyms_size - size >= most_padding))
    return false;
  return std::ranges::all_of(members, [&](const Member& member) {
    const LinkAddress slot = data.address + member.bit_offset / 8;
    const bool wants_function = member.type.is_pointer() && member.type.target().kind() == Type::Kind::function;
    return image.binary->pointer_at(slot).value == 0 || wants_function == (function_stored_at(image, slot) != nullptr);
  });
}

}  // namespace

std::vector<PossibleTarget> possible_targets(MappedFunction& caller, std::uint32_t instruction) {
  const Image& image = caller.image();
  const std::vector<Object> slots = caller.names().called(instruction);
  if (slots.empty() || slots.front().record.size() == 0) return {};
  const std::uint64_t size = slots.front().record.size();
  const std::vector<Member> members = slots.front().record.members();
  std::map<const Symbol*, double> tables;
  double all = 0;
  for (const Symbol& data : image.symbols().all()) {
    const Symbol* target = has_shape_of(image, data, size, members)
                               ? function_stored_at(image, data.address + slots.front().offset_in_record)
                               : nullptr;
    if (target == nullptr) continue;
    ++tables[target];
    ++all;
  }
  std::vector<PossibleTarget> targets;
  for (const auto& [target, count] : tables) targets.push_back({target, count / all});
  std::ranges::stable_sort(targets, std::greater(), &PossibleTarget::share);
  return targets;
}

}  // namespace probeline
