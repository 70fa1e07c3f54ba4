#include "arch/operations.h"

#include <algorithm>

namespace probeline {

bool writes_to(const MicroOperations& operations, unsigned location) {
  return std::ranges::count(operations, location, &MicroOperation::to) != 0;
}

std::optional<unsigned> base_register_of(const MicroOperations& operations, std::size_t access) {
  Input base = operations[access].a;
  for (std::size_t index = access; index-- > 0 && !base.is_register();) {
    if (operations[index].to == base.location)
      base = operations[index].opcode == Opcode::add ? operations[index].a : Input();
  }
  return base.is_register() ? std::optional<unsigned>(base.location) : std::nullopt;
}

std::optional<unsigned> target_register_of(const MicroOperations& operations) {
  if (operations.empty() || operations.back().opcode != Opcode::jump || !operations.back().a.is_register())
    return std::nullopt;
  return operations.back().a.location;
}

}  // namespace probeline
