#include "model/expression.h"

#include <algorithm>

#include "base/bits.h"

namespace probeline {
namespace {

Expression make(Node node) {
  node.weight += (node.left ? node.left->weight : 0) + (node.right ? node.right->weight : 0);
  return std::make_shared<const Node>(std::move(node));
}

std::optional<std::uint64_t> fold(Operation operation, std::uint64_t a, std::uint64_t b) {
  const auto signed_a = static_cast<std::int64_t>(a);
  switch (operation) {
    case Operation::add:
      return a + b;
    case Operation::subtract:
      return a - b;
    case Operation::multiply:
      return a * b;
    case Operation::divide:
      return b == 0 ? std::nullopt : std::optional(a / b);
    case Operation::remainder:
      return b == 0 ? std::nullopt : std::optional(a % b);
    case Operation::bit_and:
      return a & b;
    case Operation::bit_or:
      return a | b;
    case Operation::bit_xor:
      return a ^ b;
    case Operation::shift_left:
      return b < 64 ? a << b : 0;
    case Operation::shift_right:
      return b < 64 ? a >> b : 0;
    case Operation::shift_right_signed:
      return signed_a >> std::min<std::uint64_t>(b, 63);
    case Operation::equal:
      return a == b;
    default:
      return signed_a < static_cast<std::int64_t>(b);
  }
}

Expression is_negative(const Expression& value) { return combine(Operation::shift_right_signed, value, constant(63)); }

/// `-value` where `sign` is all ones, and `value` where it is zero.
Expression with_sign(const Expression& value, const Expression& sign) {
  return combine(Operation::subtract, combine(Operation::bit_xor, value, sign), sign);
}

bool changes_nothing(Operation operation, std::uint64_t right) {
  if (operation == Operation::bit_and) return right == UINT64_MAX;
  if (operation == Operation::multiply || operation == Operation::divide) return right == 1;
  return right == 0 && operation != Operation::remainder && operation < Operation::equal;
}

}  // namespace

Expression constant(std::uint64_t number) { return make({Operation::constant, number}); }
Expression read_register(std::uint64_t dwarf_number) { return make({Operation::read_register, dwarf_number}); }
Expression leaf(Operation operation, std::uint64_t number) { return make({operation, number}); }

Expression current_task() { return make({Operation::current_task}); }

Expression image_address(const Image& image, LinkAddress address) {
  return make({.operation = Operation::image_address, .number = address.value, .image = &image});
}

Expression load(Expression address, std::uint64_t bytes, bool is_user_memory) {
  return make(
      {.operation = Operation::load, .number = bytes, .left = std::move(address), .is_user_memory = is_user_memory});
}

Expression caught_at_entry(std::uint64_t dwarf_number, Expression frame_address) {
  return make({.operation = Operation::at_entry, .number = dwarf_number, .left = std::move(frame_address)});
}

Expression combine(Operation operation, Expression left, Expression right) {
  if (operation == Operation::add && constant_in(left)) std::swap(left, right);
  if (const auto number = constant_in(right)) {
    if (const auto folded = constant_in(left) ? fold(operation, left->number, *number) : std::nullopt)
      return constant(*folded);
    if (changes_nothing(operation, *number)) return left;
    if (operation == Operation::subtract) return plus(left, -*number);
    if (const auto [base, offset] = split_offset(left); operation == Operation::add && offset != 0)
      return plus(base, static_cast<std::uint64_t>(offset) + *number);
  }
  return make({.operation = operation, .left = std::move(left), .right = std::move(right)});
}

Expression absolute(const Expression& value) { return with_sign(value, is_negative(value)); }

Expression divide_signed(const Expression& left, const Expression& right) {
  return with_sign(combine(Operation::divide, absolute(left), absolute(right)),
                   is_negative(combine(Operation::bit_xor, left, right)));
}

Expression extract(Expression value, std::uint64_t shift, std::uint64_t bits, bool is_signed) {
  value = combine(Operation::shift_right, std::move(value), constant(shift));
  if (!is_signed) return combine(Operation::bit_and, std::move(value), constant(low_mask(bits)));
  const Expression unused = constant(64 - bits);
  return combine(Operation::shift_right_signed, combine(Operation::shift_left, std::move(value), unused), unused);
}

std::optional<std::uint64_t> evaluate(const Expression& expression, const KnownState& state) {
  constexpr std::uint64_t heaviest = 4096;
  if (!expression || expression->weight > heaviest) return std::nullopt;
  const Node& node = *expression;
  if (node.operation == Operation::read_register && state.in_register) return state.in_register(node.number);
  const auto left = evaluate(node.left, state);
  if (!left) return constant_in(expression);
  if (node.operation == Operation::load) return state.in_memory ? state.in_memory(*left, node.number) : std::nullopt;
  const auto right = evaluate(node.right, state);
  return right ? fold(node.operation, *left, *right) : std::nullopt;
}

bool uses(const Expression& expression, Operation operation) {
  return expression && (expression->operation == operation || uses(expression->left, operation) ||
                        uses(expression->right, operation));
}

std::uint32_t registers_in(const Expression& expression) {
  if (!expression) return 0;
  return expression->operation == Operation::read_register
             ? 1U << expression->number
             : registers_in(expression->left) | registers_in(expression->right);
}

std::optional<std::uint64_t> constant_in(const Expression& expression) {
  if (!expression || expression->operation != Operation::constant) return std::nullopt;
  return expression->number;
}

std::pair<Expression, std::int64_t> split_offset(const Expression& expression) {
  if (expression->operation != Operation::add || !constant_in(expression->right)) return {expression, 0};
  return {expression->left, static_cast<std::int64_t>(expression->right->number)};
}

}  // namespace probeline
