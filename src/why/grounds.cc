#include "why/grounds.h"

#include "why/c_arithmetic.h"
#include "why/path_objects.h"

namespace probeline {
namespace {

bool points_to(const Type& type, std::string_view tag) { return type.is_pointer() && type.target().tag() == tag; }

std::optional<std::int64_t> signed_value(const PathValue& value, unsigned bits) {
  const auto number = value.known.number(bits);
  return number ? std::optional(sign_extend(*number, bits)) : std::nullopt;
}

/// A value that the instructions spell, and that is unknown all the same, is an address in the image.
std::optional<LinkAddress> linked_address(const PathValues& values, ValueId id) {
  const PathValue& value = values[values.source_of(id)];
  if (value.kind == PathValue::Kind::constant)
    return value.known.number() ? std::nullopt
                                : std::optional(LinkAddress{static_cast<std::uint64_t>(value.operation.a.number)});
  const bool is_sum = value.operation.opcode == Opcode::add && value.operation.b.is_constant();
  const auto base = is_sum ? linked_address(values, value.inputs[0]) : std::nullopt;
  return base ? std::optional(*base + static_cast<std::uint64_t>(value.operation.b.number)) : std::nullopt;
}

/// The pointers on the way from `current` are seldom still in a register, but their offsets are in the instructions.
std::optional<std::vector<std::uint64_t>> hops_from_task(const FunctionRun& run, ValueId id) {
  const PathValue& value = run.values()[run.values().source_of(id)];
  const MicroOperation& operation = value.operation;
  if (value.kind == PathValue::Kind::at_entry && run.caller() != nullptr)
    return hops_from_task(*run.caller(), run.caller()->values().in(run.called_at(), operation.to));
  if (operation.opcode == Opcode::current_task || operation.is_per_cpu) return std::vector<std::uint64_t>();
  auto hops = operation.opcode == Opcode::load ? hops_from_task(run, value.inputs[0]) : std::nullopt;
  if (hops) hops->push_back(static_cast<std::uint64_t>(operation.displacement));
  return hops;
}

}  // namespace

void GroundsFinder::add_object(std::string_view variable, const Type& type, KnownBits pointer) {
  const std::uint64_t address = pointer.number().value_or(0);
  // An empty list leaves its cursor at NULL, or just below that.
  constexpr std::uint64_t margin = 1 << 16;
  if (address + margin < 2 * margin || !type.is_pointer() || std::ranges::count(tags_, type.target().tag()) == 0)
    return;
  grounds.objects.push_back({std::string(variable), std::string(type.target().tag()), address, type.target().size()});
}

void GroundsFinder::mark_as_tested(std::uint64_t address) {
  const auto holds_it = [&](const SeenObject& one) { return address - one.address < one.size; };
  const auto found = std::find_if(grounds.objects.rbegin(), grounds.objects.rend(), holds_it);
  if (found != grounds.objects.rend()) found->is_tested = true;
}

void GroundsFinder::add_objects(const FunctionRun& run, std::size_t end) {
  constexpr std::size_t most_positions = 32;
  FollowedFunction& function = run.function();
  if (tags_.empty() || !function.image().is_in_kernel()) return;
  for (const Reading& argument : function.arguments)
    add_object(argument.name, argument.type, evaluate_on_path(argument.expression, run.values(), 0, {}));
  if (function.entry.scope == none) return;

  std::vector<std::size_t> positions;
  for (std::size_t position = std::min(end + 1, run.path().instructions.size());
       position-- > 0 && positions.size() < most_positions && run.path().instructions[position] != none;) {
    const Instruction& instruction = run.instruction_at(position);
    if (position == end || instruction.is_decision() || instruction.is_call()) positions.push_back(position);
  }
  std::map<const Variable*, std::size_t> held;  // The value is a place among the objects.
  SourceTexts texts;
  const CallEvidence evidence{function.code, texts, run.path(), run.values()};
  for (auto position = positions.rbegin(); position != positions.rend(); ++position) {
    for (const std::uint32_t scope :
         function.code.unit().chain_to(function.code.scope_at(run.path().instructions[*position]))) {
      const auto locals = function.image().locals(function.code.entry(), scope);
      if (!locals) continue;
      for (const Variable& variable : (*locals)->variables) {
        const Type type = variable.type();
        if (!type.is_pointer() || std::ranges::count(tags_, type.target().tag()) == 0) continue;
        // An object is seen when it comes into a variable, and not for as long as it stays there.
        const auto pointer = variable_if_located(evidence, variable, *position);
        SeenObject* last = held.contains(&variable) ? &grounds.objects[held[&variable]] : nullptr;
        if (last != nullptr && pointer) last->is_outdated = pointer->number() != last->address;
        const std::size_t place = grounds.objects.size();
        if (pointer && (last == nullptr || last->is_outdated)) add_object(variable.name, type, *pointer);
        if (place != grounds.objects.size()) held[&variable] = place;
      }
    }
  }
}

/// `compared_with` is given while the value is just what was compared, and not worked out from other things.
void GroundsFinder::add_memory(const FunctionRun& run, ValueId id, std::optional<std::int64_t> compared_with,
                               int depth) {
  constexpr int longest_computation = 12;
  const PathValues& values = run.values();
  const PathValue& value = values[values.source_of(id)];
  const MicroOperation& operation = value.operation;
  if (value.kind == PathValue::Kind::at_entry && run.caller() != nullptr)
    return add_memory(*run.caller(), run.caller()->values().in(run.called_at(), operation.to), compared_with, depth);
  if (value.kind != PathValue::Kind::computed || depth == longest_computation || operation.is_per_cpu) return;
  if (operation.opcode == Opcode::select) {
    // Of `min(limit, other)`, only the one that was picked counts.
    if (const auto picks_first = values[value.inputs[2]].known.truth())
      add_memory(run, value.inputs.at(*picks_first ? 0 : 1), compared_with, depth + 1);
    return;
  }
  if (operation.opcode != Opcode::load) {
    const bool is_comparison = operation.opcode == Opcode::compare;
    for (const std::size_t side : {0U, 1U}) {
      const PathValue& other = values[value.inputs.at(1 - side)];
      // Compilers join the operands of `a || b` and `a && b` like this, and only one of them need have decided.
      const bool joins_tests = !operation.b.is_constant() && value.inputs[0] != value.inputs[1] &&
                               (operation.opcode == Opcode::bit_or || operation.opcode == Opcode::bit_and);
      const bool decides_alone = operation.opcode == Opcode::bit_or;
      if (joins_tests && value.known.truth() != !decides_alone &&
          values[value.inputs.at(side)].known.truth() != decides_alone)
        continue;
      const bool is_amount = is_comparison && other.kind != PathValue::Kind::constant;
      add_memory(run, value.inputs.at(side), is_amount ? signed_value(other, operation.bits) : std::nullopt, depth + 1);
    }
    return;
  }
  if (operation.bits > 64) return;
  TestedMemory tested{.offset = static_cast<std::uint64_t>(operation.displacement),
                      .hops = hops_from_task(run, value.inputs[0]).value_or(std::vector<std::uint64_t>()),
                      .size = operation.bits / 8U,
                      .value = signed_value(value, operation.bits),
                      .compared_with = compared_with};

  OpenImage& image = run.function().image();

  if (const auto linked = linked_address(values, value.inputs[0]); linked && image.kind == Image::Kind::kernel)
    tested.variable = {&image, *linked + tested.offset};
  if (const auto pointer = values[value.inputs[0]].known.number()) tested.address = *pointer + tested.offset;

  grounds.memory.push_back(tested);
}

void GroundsFinder::add_conditions(const FunctionRun& run, const std::vector<std::size_t>& positions) {
  const PathValues& values = run.values();
  if (!run.function().image().is_in_kernel()) return;
  for (const std::size_t position : positions) {
    const PathValue* call = tested_result(values, position);
    const FollowedFunction* callee = call != nullptr ? run.callee_at(call->position) : nullptr;
    const std::size_t known_memory = grounds.memory.size();
    const bool is_branch = run.instruction_at(position).is_decision();
    add_memory(run, is_branch ? values.tested_at(position) : values.in(position + 1, flags_location), std::nullopt);
    for (std::size_t index = known_memory; position == positions.back() && index < grounds.memory.size(); ++index)
      mark_as_tested(grounds.memory[index].address.value_or(0));
    if (callee == nullptr) continue;
    for (const Reading& argument : callee->arguments) {
      if (position == positions.back())
        mark_as_tested(evaluate_on_path(argument.expression, values, call->position, {}).number().value_or(0));
    }
    add_object(callee->name() + "()", callee->result.type, call->known);
    const auto result = call->known.number(callee->result.size == 1 ? 8 : 32);
    if (result) add_check(run, call->position, *result);
    // The chain goes only into the call that decided. Another predicate counts by what it was given.
    const auto& registers = run.code().image.arch->argument_registers;
    for (std::size_t index = 0; position != positions.back() && callee->result.size == 1 &&
                                index < std::min(callee->arguments.size(), registers.size());
         ++index) {
      if (!callee->arguments[index].type.is_pointer())
        add_memory(run, values.in(call->position, static_cast<Location>(registers[index])), std::nullopt);
    }
  }
}

// The kernel has a dozen functions for this. All take the capability as `int cap`, and give a truth value or else take
// credentials too.
bool GroundsFinder::add_check(const FunctionRun& run, std::size_t position, std::uint64_t result) {
  const FollowedFunction* callee = run.callee_at(position);
  if (callee == nullptr || !callee->image().is_in_kernel()) return false;
  const auto parameter = [&](std::string_view tag) {
    const auto found =
        std::ranges::find_if(callee->arguments, [&](const Reading& one) { return points_to(one.type, tag); });
    return found == callee->arguments.end() ? nullptr : &*found;
  };
  const auto passed = [&](const Reading* reading, unsigned bits = 64) {
    return reading != nullptr ? evaluate_on_path(reading->expression, run.values(), position, {}).number(bits)
                              : std::nullopt;
  };
  const auto capability = std::ranges::find(callee->arguments, "cap", &Reading::name);
  const bool has_failed = callee->result.type.kind() == Type::Kind::boolean
                              ? (result & low_mask(8)) == 0
                              : parameter("cred") != nullptr && sign_extend(result, 32) < 0;
  const auto number = capability != callee->arguments.end() && has_failed ? passed(&*capability, 32) : std::nullopt;
  if (!number) return false;
  const Reading* space = parameter("user_namespace");
  FailedCheck check{*number, passed(space).value_or(0), false, passed(parameter("inode")).value_or(0)};
  // Only the first namespace has an address that an instruction can spell.
  if (space != nullptr && space->expression && space->expression->operation == Operation::read_register) {
    const ValueId id = run.values().in(position, static_cast<Location>(space->expression->number));
    check.is_of_first_namespace = linked_address(run.values(), id).has_value();
  }
  grounds.checks.push_back(check);
  return space != nullptr || parameter("inode") != nullptr;
}

}  // namespace probeline
