#include "explain/broken_object.h"

#include "base/bits.h"
#include "explain/culprit.h"
#include "values/reading.h"

namespace probeline {
namespace {

std::vector<Value> members_at(const Type& record, std::uint64_t address, const MemoryWords& memory) {
  const Fetch whole{record, {{Piece::Kind::memory, constant(address)}}};
  std::vector<Value> members;
  for (const Member& member : record.members()) {
    const auto reading = plan_reading(member_of(whole, member), {.name = std::string(member.name)});
    // The reading of an array of characters is only its address.
    const bool is_text = reading && reading->shape == Reading::Shape::text && member.type.kind() == Type::Kind::array;
    if (auto value = reading && !is_text ? evaluate_reading(*reading, {{}, memory}) : std::nullopt)
      members.push_back(std::move(*value));
    std::string text;
    for (std::uint64_t index = 0; is_text && index <= member.type.size(); ++index) {
      const auto byte = index < member.type.size() ? memory(address + member.bit_offset / 8 + index, 1) : 0;
      if (byte == 0) members.push_back({std::string(member.name), Value::Kind::string, as_c_string(text), 0, text});
      if (byte.value_or(0) == 0) break;
      text += static_cast<char>(*byte);
    }
  }
  return members;
}

}  // namespace

void find_in_memory(const CrashFrame& frame, std::uint32_t instruction, const MemoryAccess& load, std::uint64_t number,
                    const MemoryWords& memory, Culprit& culprit, Explanation& explanation) {
  const auto address =
      load.address.index || load.is_per_cpu || load.size > 8 ? std::nullopt : frame.number_of(load.address.base);
  if (!address || memory(*address, load.size) != (number & low_mask(8UL * load.size))) return;
  culprit.lies_at = address;
  std::vector<Object> objects = frame.code().names().accessed(instruction, load);
  prefer_spelled(objects, frame);
  if (objects.empty() || !objects.front().is_typed || objects.front().has_index ||
      !objects.front().pointer.type.is_pointer())
    return;
  const Object& object = objects.front();
  const std::uint64_t start = *address - static_cast<std::uint64_t>(object.offset);
  if (object.pointer.type.target().kind() == Type::Kind::record)
    explanation.object = {object.pointer.text, start, members_at(object.pointer.type.target(), start, memory)};
}

void find_in_memory(const CrashFrame& frame, SymbolicValue value, std::uint64_t number, const MemoryWords& memory,
                    Culprit& culprit, Explanation& explanation) {
  if (const auto load = frame.code().values().load_of(value.term); load && value.offset == 0)
    find_in_memory(frame, value.term.instruction, *load, number, memory, culprit, explanation);
}

}  // namespace probeline
