#include "why/c_arithmetic.h"

#include <algorithm>

#include "base/text.h"

namespace probeline {
namespace {

struct BinaryOperator {
  std::string_view sign;
  Opcode opcode;
  Operation operation;
};

constexpr auto binary_operators = std::to_array<BinaryOperator>({
    {"+", Opcode::add, Operation::add},
    {"-", Opcode::subtract, Operation::subtract},
    {"*", Opcode::multiply, Operation::multiply},
    {"/", Opcode::divide, Operation::divide},
    {"&", Opcode::bit_and, Operation::bit_and},
    {"|", Opcode::bit_or, Operation::bit_or},
    {"^", Opcode::bit_xor, Operation::bit_xor},
    {"<<", Opcode::shift_left, Operation::shift_left},
    {">>", Opcode::shift_right, Operation::shift_right},
    {"", Opcode::shift_right_signed, Operation::shift_right_signed},
});

std::optional<FlagCondition> condition_for(std::string_view sign, bool is_signed) {
  using enum FlagCondition;
  if (sign == "==" || sign == "!=") return sign == "==" ? equal : not_equal;
  if (sign == "<") return is_signed ? less : below;
  if (sign == ">=") return is_signed ? not_less : not_below;
  if (sign == ">") return is_signed ? greater : above;
  if (sign == "<=") return is_signed ? not_greater : not_above;
  return std::nullopt;
}

bool is_integral(const Type& type) {
  return type.is_scalar() && type.kind() != Type::Kind::floating && type.size() <= 8;
}

Type promoted(const Type& type) {
  return type.size() < 4 ? integer_type(4, true) : integer_type(type.size(), type.is_signed());
}

Type common_type(const Type& left, const Type& right) {
  const Type a = promoted(left), b = promoted(right);
  return a.size() != b.size() ? (a.size() > b.size() ? a : b) : a.is_signed() ? b : a;
}

/// Towards zero.
KnownBits divided(KnownBits a, KnownBits b, bool is_signed) {
  const auto negated_if = [](bool negates, KnownBits number) {
    return negates ? result_of(Opcode::subtract, 64, KnownBits::of(0), number) : number;
  };
  const bool is_a_negative = is_signed && a.value >> 63 != 0;
  const bool is_b_negative = is_signed && b.value >> 63 != 0;
  return negated_if(is_a_negative != is_b_negative,
                    result_of(Opcode::divide, 64, negated_if(is_a_negative, a), negated_if(is_b_negative, b)));
}

}  // namespace

bool is_one_of(std::string_view name, std::string_view names) { return std::ranges::count(split(names), name) != 0; }

bool passes_truth_on(const Syntax& syntax) {
  return syntax.kind == Syntax::Kind::call && !syntax.operands.empty() &&
         is_one_of(syntax.text, "likely unlikely __builtin_expect WARN WARN_ON WARN_ONCE WARN_ON_ONCE");
}

bool is_object(const Syntax& syntax) {
  return syntax.kind == Syntax::Kind::name || syntax.kind == Syntax::Kind::member ||
         syntax.kind == Syntax::Kind::index || (syntax.kind == Syntax::Kind::unary && syntax.text == "*");
}

TypedValue int_value(std::optional<std::int64_t> number) {
  return {{number ? KnownBits::of(static_cast<std::uint64_t>(*number)) : KnownBits()}, integer_type(4, true)};
}

TypedValue literal_value(const Syntax& number) {
  const std::string text = to_lower(number.text);
  const bool is_long = text.ends_with('l') || text.ends_with("lu") || number.number > UINT32_MAX ||
                       (number.number > INT32_MAX && !text.starts_with('0') && !text.ends_with('u'));
  const bool is_signed = !contains(text, "u") && number.number <= (is_long ? INT64_MAX : INT32_MAX);
  return {{KnownBits::of(number.number)}, integer_type(is_long ? 8 : 4, is_signed), true};
}

TypedValue converted(TypedValue value, const Type& type) {
  const auto bits = static_cast<unsigned>(8 * type.size());
  if (type.kind() == Type::Kind::boolean) {
    value.known = compare(value.known, FlagCondition::not_equal, KnownBits::of(0));
  } else if (bits != 0) {
    const bool is_followed = type.kind() != Type::Kind::floating && value.type.kind() != Type::Kind::floating;
    value.known =
        is_followed ? result_of(type.is_signed() ? Opcode::sign_extend : Opcode::copy, bits, value.known) : KnownBits();
  }
  value.type = type;
  value.place.reset();
  return value;
}

bool is_comparison(std::string_view sign) { return condition_for(sign, false).has_value(); }

TypedValue apply_operator(std::string_view sign, const TypedValue& left, const TypedValue& right) {
  TypedValue result = is_comparison(sign) ? int_value(std::nullopt) : TypedValue();
  result.is_constant = left.is_constant && right.is_constant;
  result.is_foreseeable = (left.is_foreseeable || left.is_constant) && (right.is_foreseeable || right.is_constant);
  result.is_unread = left.is_unread || right.is_unread;
  if (!is_integral(left.type) || !is_integral(right.type)) return result;
  const bool shifts = sign == "<<" || sign == ">>";
  const Type type = shifts ? promoted(left.type) : common_type(left.type, right.type);
  const KnownBits a = converted(left, type).known;
  KnownBits b = converted(right, type).known;
  if (const auto condition = condition_for(sign, type.is_signed())) {
    result.known = compare(a, *condition, b);
    return result;
  }
  if (right.type.is_pointer()) return result;
  if (left.type.is_pointer()) {
    const Type target = left.type.target();
    const std::uint64_t stride = target.kind() == Type::Kind::nothing ? 1 : target.size();
    b = stride == 0 ? KnownBits() : result_of(Opcode::multiply, 64, b, KnownBits::of(stride));
  }
  if (sign == "/" || sign == "%") {
    result.known = divided(a, b, type.is_signed());
    if (sign == "%")
      result.known = result_of(Opcode::subtract, 64, a, result_of(Opcode::multiply, 64, result.known, b));
  } else if (const auto* const found = std::ranges::find(binary_operators, sign, &BinaryOperator::sign);
             found != binary_operators.end()) {
    result.known = result_of(sign == ">>" && type.is_signed() ? Opcode::shift_right_signed : found->opcode, 64, a, b);
  }
  return converted(result, left.type.is_pointer() ? left.type : type);
}

KnownBits evaluate_on_path(const Expression& expression, const PathValues& values, std::optional<std::size_t> position,
                           Stretch stretch) {
  constexpr std::uint64_t heaviest = 256;
  if (!expression || expression->weight > heaviest) return {};
  const Node& node = *expression;
  if (node.operation == Operation::constant) return KnownBits::of(node.number);
  if (node.operation == Operation::at_entry) position = 0;
  if (node.operation == Operation::read_register || node.operation == Operation::at_entry)
    return position && node.number < flags_location
               ? values[values.in(*position, static_cast<Location>(node.number))].known
               : KnownBits();
  const KnownBits left = evaluate_on_path(node.left, values, position, stretch);
  if (node.operation == Operation::load)
    return left.number() ? values.in_memory(left.value, static_cast<unsigned>(node.number), stretch) : KnownBits();
  const KnownBits right = evaluate_on_path(node.right, values, position, stretch);
  if (node.operation == Operation::equal) return compare(left, FlagCondition::equal, right);
  if (node.operation == Operation::less) return compare(left, FlagCondition::less, right);
  const auto* const found = std::ranges::find(binary_operators, node.operation, &BinaryOperator::operation);
  return found != binary_operators.end() ? result_of(found->opcode, 64, left, right) : KnownBits();
}

}  // namespace probeline
