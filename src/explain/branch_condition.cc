#include "explain/branch_condition.h"

#include "base/bits.h"
#include "code/known_bits.h"
#include "explain/culprit.h"
#include "values/reading.h"

namespace probeline {
namespace {

/// The instructions from the report back to a branch, without the branch.
using Way = std::vector<std::uint32_t>;

struct Comparison {
  std::uint32_t instruction;
  SymbolicValue left, right;
  unsigned bits;
  FlagCondition holds;
};

/// What it takes for a branch to go on to one of its two successors.
std::optional<Comparison> comparison_at(const MappedFunction& code, std::uint32_t branch, std::uint32_t next) {
  const SsaForm& values = code.values();
  const Instruction& instruction = code.flow().instructions[branch];
  if (instruction.is_patched_edge || instruction.operations.empty() ||
      instruction.operations.back().opcode != Opcode::branch)
    return std::nullopt;
  const Definition test = values
                              .inputs_of({Definition::Kind::computed,
                                          static_cast<std::int16_t>(instruction.operations.size() - 1), branch})[0]
                              .definition;
  const MicroOperation* condition = values.operation_of(test);
  if (condition == nullptr || condition->opcode != Opcode::condition) return std::nullopt;
  const Definition flags = values.inputs_of(test)[0].definition;
  const MicroOperation* compare = values.operation_of(flags);
  if (compare == nullptr || compare->opcode != Opcode::compare) return std::nullopt;
  const auto holds = static_cast<FlagCondition>(static_cast<unsigned>(condition->condition) ^
                                                (next == instruction.next.front() ? 1U : 0U));
  return Comparison{branch, values.inputs_of(flags)[0].value, values.inputs_of(flags)[1].value, compare->bits, holds};
}

/// It is empty if C's operator would take the operands for another type than the instruction does.
std::string_view sign_of(const Comparison& comparison, const Type& type) {
  constexpr auto signs =
      std::to_array<std::string_view>({"==", "!=", "<", ">=", ">", "<=", "<", ">=", ">", "<=", "<", ">="});
  const FlagCondition holds = comparison.holds;
  const bool is_unsigned = holds >= FlagCondition::below && holds <= FlagCondition::not_above;
  if (holds > FlagCondition::not_negative ||
      (holds >= FlagCondition::negative && comparison.right != SymbolicValue{.is_narrow = comparison.right.is_narrow}))
    return "";
  return holds <= FlagCondition::not_equal || is_unsigned != type.is_signed()
             ? signs.at(static_cast<std::size_t>(holds))
             : "";
}

std::optional<ValueName> name_of(const CrashFrame& frame, const Comparison& comparison, SymbolicValue value) {
  std::vector<ValueName> names = frame.code().names().names_of(comparison.instruction, value);
  std::erase_if(names, [&](const ValueName& name) {
    return !name.is_exact || name.is_part || !name.type.is_scalar() || 8 * name.type.size() != comparison.bits ||
           name.text.starts_with("__") || (name.scope != frame.site().scope && name.scope != none);
  });
  prefer_spelled(names, frame);
  return names.empty() ? std::nullopt : std::optional(names.front());
}

Value value_as(const ValueName& name, std::uint64_t number) {
  return *evaluate_reading(*plan_reading({name.type, {{Piece::Kind::value, constant(number)}}}, {.name = name.text}),
                           {});
}

/// In a loop, what is defined on the way is newer than what the branch has compared.
std::optional<std::uint64_t> number_at_branch(const CrashFrame& frame, SymbolicValue value, const Way& way) {
  const bool is_newer = !value.is_constant() && std::ranges::count(way, value.term.instruction) != 0;
  return is_newer ? std::nullopt : frame.number_of(value);
}

bool show_comparison(const CrashFrame& frame, const Comparison& comparison, const Way& way, Explanation& explanation) {
  const auto left = name_of(frame, comparison, comparison.left);
  const auto right = comparison.right.is_constant() ? std::nullopt : name_of(frame, comparison, comparison.right);
  // A large constant may be an address, which the loader has moved.
  const bool is_number =
      comparison.right.is_constant() && left && (!left->type.is_pointer() || comparison.right.offset == 0);
  const std::string_view sign = left ? sign_of(comparison, left->type) : "";
  if (sign.empty() || (!is_number && (!right || right->type.is_signed() != left->type.is_signed()))) return false;
  explanation.condition =
      fmt::format("{} {} {}", left->text, sign,
                  right ? right->text : value_as(*left, static_cast<std::uint64_t>(comparison.right.offset)).text);
  for (const auto& name : {left, right}) {
    if (const auto number = name && (!name->value.is_narrow || comparison.bits <= 32)
                                ? number_at_branch(frame, name->value, way)
                                : std::nullopt)
      explanation.values.push_back(value_as(*name, *number));
  }
  return true;
}

/// Whether the registers prove that a branch did not go this way.
bool is_refuted(const CrashFrame& frame, std::uint32_t branch, const Way& way) {
  const auto comparison = comparison_at(frame.code(), branch, way.back());
  if (!comparison) return false;
  const auto when_compared = [&](SymbolicValue value) {
    const auto number = number_at_branch(frame, value, way);
    return number ? KnownBits::of(*number, low_mask(value.is_narrow ? 32 : 64)) : KnownBits();
  };
  const KnownBits holds =
      compare(when_compared(comparison->left), comparison->holds, when_compared(comparison->right), comparison->bits);
  return holds.truth() == std::optional(false);
}

}  // namespace

bool find_branch_condition(const CrashFrame& frame, Explanation& explanation) {
  const FlowGraph& flow = frame.code().flow();
  if (frame.instruction() == none || !flow.blind.empty()) return false;
  for (Way way = {frame.instruction()}; way.back() != 0 && way.size() <= flow.instructions.size();) {
    const std::uint32_t at = way.back();
    // Padding falls through to the code after it, but nothing leads to it.
    std::vector<std::uint32_t> previous = flow.instructions[at].previous;
    std::erase_if(previous, [&](std::uint32_t from) { return !frame.code().values().reaches(from); });
    // The compiler gives the checks of one line one trap.
    std::erase_if(previous, [&](std::uint32_t from) { return is_refuted(frame, from, way); });
    if (previous.size() != 1) break;
    const std::uint32_t before = previous.front();
    if (flow.instructions[before].is_decision()) {
      const auto comparison = comparison_at(frame.code(), before, at);
      return comparison && show_comparison(frame, *comparison, way, explanation);
    }
    way.push_back(before);
  }
  return false;
}

}  // namespace probeline
