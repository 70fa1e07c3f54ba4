#include "explain/crash_stack.h"

namespace probeline {
namespace {

CrashFrame frame_at(MappedFunction& function, std::uint32_t instruction) {
  const Position position = function.position_of(instruction);
  return {function, site_of_frame(function.image(), position, {}), instruction};
}

/// The ways by which a call can have come to `goal` through tail calls, or to an indirect one if `goal` is null. Each
/// is the frames that the stack lacks, innermost first.
std::vector<std::vector<CrashFrame>> tail_calls(MappedFunctions& functions, const CrashFrame& caller,
                                                const MappedFunction* goal, unsigned levels = 3) {
  std::vector<std::vector<CrashFrame>> ways;
  MappedFunction* callee = levels == 0 ? nullptr : direct_callee(functions, caller.code(), caller.decoded());
  for (std::uint32_t instruction = 0; callee != nullptr && instruction < callee->flow().instructions.size();
       ++instruction) {
    const Instruction& jump = callee->flow().instructions[instruction];
    if (!jump.is_tail_call || !callee->values().reaches(instruction)) continue;
    const CrashFrame frame = frame_at(*callee, instruction);
    const bool is_last = goal != nullptr ? goes_to(jump, *callee, *goal) : jump.callee.empty();
    for (std::vector<CrashFrame>& way :
         is_last ? std::vector<std::vector<CrashFrame>>(1) : tail_calls(functions, frame, goal, levels - 1)) {
      way.push_back(frame);
      ways.push_back(std::move(way));
    }
  }
  return ways;
}

}  // namespace

bool goes_to(const Instruction& call, const MappedFunction& caller, const MappedFunction& callee) {
  if (!call.import.empty())
    return callee.entry().symbol->is_global && std::ranges::count(callee.image().symbols().named(call.import),
                                                                  callee.entry().address, &Symbol::address) != 0;
  return &caller.image() == &callee.image() && call.decoded.target == callee.entry().address;
}

MappedFunction* direct_callee(MappedFunctions& functions, const MappedFunction& caller, const Instruction& call) {
  OpenImage* image = call.import.empty() ? &caller.image() : caller.image().kernel();
  const auto address = call.import.empty() ? call.decoded.target
                       : image != nullptr  ? image->symbols().address_of(call.import)
                                           : std::nullopt;
  const auto position = address && !call.callee.empty() ? image->locate(*address) : fail(Error());
  return position && position->offset() == 0 ? &functions.at(*image, *position) : nullptr;
}

void unwind_registers(CrashStack& stack) {
  if (stack.memory != nullptr) stack.frames.front().read_stack(*stack.memory);
  for (std::size_t index = 1; index < stack.known; ++index) {
    const MappedFunction& callee = stack.frames[index - 1].code();
    if (const CrashFrame& caller = stack.frames[index];
        caller.instruction() != none && !goes_to(caller.decoded(), caller.code(), callee)) {
      const auto ways = tail_calls(stack.functions, caller, &callee);
      if (ways.size() == 1)
        stack.frames.insert(stack.frames.begin() + static_cast<std::ptrdiff_t>(index), ways.front().begin(),
                            ways.front().end());
      stack.known += ways.size() == 1 ? ways.front().size() : 0;
    }
    CrashFrame& caller = stack.frames[index];
    caller.take_registers(
        stack.frames[index - 1].registers_of_caller(caller.instruction() != none && caller.decoded().is_tail_call));
    if (stack.memory != nullptr) caller.read_stack(*stack.memory);
    if (caller.instruction() != none && goes_to(caller.decoded(), caller.code(), callee) &&
        !caller.take_arguments(stack.frames[index - 1]))
      stack.known = index;
  }
  for (std::size_t index = stack.known; index-- > 1;) {
    const CrashFrame& caller = stack.frames[index];
    if (caller.instruction() != none && goes_to(caller.decoded(), caller.code(), stack.frames[index - 1].code()))
      stack.frames[index - 1].take_entry_values(caller);
  }
}

void add_stray_tail_call(CrashStack& stack) {
  const auto ways = stack.frames.front().instruction() == none
                        ? std::vector<std::vector<CrashFrame>>()
                        : tail_calls(stack.functions, stack.frames.front(), nullptr);
  if (ways.size() != 1) return;
  stack.frames.insert(stack.frames.begin(), ways.front().begin(), ways.front().end());
  stack.known += ways.front().size();
}

}  // namespace probeline
