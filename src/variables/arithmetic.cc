#include "variables/arithmetic.h"

#include <map>

#include "base/text.h"

namespace probeline {
namespace {

/// An array stands for a pointer to its start, and what is narrower than an `int` becomes one.
Result<Fetch> promoted(const Fetch& value) {
  const Type& type = value.type;
  if (type.kind() == Type::Kind::array) {
    Fetch start =
        computed(type.target().pointer(), memory_of(value).map([](const Piece& memory) { return memory.expression; }));
    // A pointer has lost the bound of an array of characters, which need not have a NUL.
    if (!type.target().is_character()) start.extent = value.extent;
    return start;
  }
  if (!type.is_scalar() || type.kind() == Type::Kind::floating || type.size() > 8)
    return fail(ErrorKind::invalid, "Only integers and pointers can be cast or calculated with, which {} is not.",
                type.name());
  if (type.is_pointer()) return value;
  return computed(value.bit_size() < 32 ? integer_type(4, true) : integer_type(type.size(), type.is_signed()),
                  value_of(value));
}

Type common_type(const Type& a, const Type& b) {
  return a.size() != b.size() ? (a.size() > b.size() ? a : b) : a.is_signed() ? b : a;
}

Expression apply(std::string_view sign, const Expression& a, const Expression& b, bool is_signed) {
  using enum Node::Operation;
  if (is_signed && sign == "/") return divide_signed(a, b);
  if (is_signed && sign == "%") return combine(subtract, a, combine(multiply, divide_signed(a, b), b));
  const std::map<std::string_view, Operation> operations{
      {"+", add},         {"-", subtract},
      {"*", multiply},    {"/", divide},
      {"%", remainder},   {"&", bit_and},
      {"|", bit_or},      {"^", bit_xor},
      {"<<", shift_left}, {">>", is_signed ? shift_right_signed : shift_right}};
  return combine(operations.at(sign), a, b);
}

template <class Compute>
Fetch of_both(const Type& type, const Fetch& left, const Fetch& right, Compute compute) {
  return computed(type, [&]() -> Result<Expression> { return compute(TRY(value_of(left)), TRY(value_of(right))); }());
}

Result<Fetch> calculate_with_pointer(std::string_view sign, const Fetch& pointer, const Fetch& other) {
  const Type target = pointer.type.target();
  if (target.is_incomplete()) return fail(ErrorKind::invalid, "The size of {} is unknown here.", target.name());
  const Expression size = constant(std::max<std::uint64_t>(target.size(), 1));  // As in GNU C, for `void *`.
  if (other.type.is_pointer())
    return of_both(integer_type(8, true), pointer, other, [&](const Expression& a, const Expression& b) {
      return divide_signed(apply("-", a, b, false), size);
    });
  Fetch moved = of_both(pointer.type, pointer, other, [&](const Expression& a, const Expression& b) {
    return apply(sign, a, apply("*", b, size, false), false);
  });
  moved.extent = rest_of(pointer.extent, value_of(pointer).value_or(nullptr), value_of(moved).value_or(nullptr));
  return moved;
}

}  // namespace

Fetch literal(std::uint64_t number, std::string_view spelling) {
  const bool is_unsigned = contains(spelling, "u");
  const bool fits_32_bits = number <= (is_unsigned || spelling.starts_with('0') ? UINT32_MAX : INT32_MAX);
  const std::uint64_t size = fits_32_bits && !contains(spelling, "l") ? 4 : 8;
  return computed(integer_type(size, !is_unsigned && number >> (8 * size - 1) == 0), constant(number));
}

Result<Fetch> convert(const Fetch& value, const Type& type) {
  if (!type.is_scalar() || type.kind() == Type::Kind::floating)
    return fail(ErrorKind::invalid, "A cast is to an integer or a pointer, which {} is not.", type.name());
  const auto number = value_of(TRY(promoted(value)));
  if (type.kind() != Type::Kind::boolean || !number) return computed(type, number);
  return computed(type, combine(Operation::bit_xor, combine(Operation::equal, *number, constant(0)), constant(1)));
}

Result<Fetch> calculate(std::string_view sign, const Fetch& left, const Fetch& right) {
  const Fetch a = TRY(promoted(left)), b = TRY(promoted(right));
  if (sign == "+" && b.type.is_pointer() && !a.type.is_pointer()) return calculate_with_pointer(sign, b, a);
  if (a.type.is_pointer() && (sign == "-" || (sign == "+" && !b.type.is_pointer())))
    return calculate_with_pointer(sign, a, b);
  const bool is_shift = sign == "<<" || sign == ">>";
  const Type type = a.type.is_pointer() || b.type.is_pointer() ? integer_type(8, false)
                    : is_shift                                 ? a.type
                                                               : common_type(a.type, b.type);
  if (const auto count = constant_in(value_of(b).value_or(nullptr)); is_shift && count && *count >= 8 * type.size())
    return fail(ErrorKind::invalid, "A shift by {} is too far for {} bits. For 64, write 1UL or cast to u64.",
                static_cast<std::int64_t>(*count), 8 * type.size());
  return of_both(type, TRY(convert(a, type)), TRY(convert(b, type)),
                 [&](const Expression& x, const Expression& y) { return apply(sign, x, y, type.is_signed()); });
}

Result<Fetch> with_bytes_swapped(const Fetch& value, std::uint64_t size) {
  return computed(integer_type(size, false), value_of(TRY(promoted(value))).map([&](const Expression& number) {
    Expression swapped = constant(0);
    for (std::uint64_t byte = 0; byte < size; ++byte)
      swapped = apply("|", apply("<<", swapped, constant(8), false), extract(number, 8 * byte, 8, false), false);
    return swapped;
  }));
}

}  // namespace probeline
