// How a 64-bit value is computed at a site. DWARF's stack machine is compiled to this tree once, and each back end
// emits what it can of it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "probeline/address.h"

namespace probeline {

struct Image;
struct Node;
using Expression = std::shared_ptr<const Node>;

struct Node {
  enum class Operation {
    constant,       ///< `number`
    read_register,  ///< `number` is its DWARF number.
    image_address,  ///< It is the link address `number` of `image`, at run time.
    current_task,
    current_cpu,
    thread_pointer,  ///< It is that of a program's thread.
    at_entry,        ///< What the argument register `number` held at the entry of the call whose frame is at `left`.
    flags,
    tracepoint_argument,  ///< `number` is its index at a raw tracepoint.

    // A reader leaves these five for the site to fill in.
    static_address,     ///< The link address `number`, in the variable's own image.
    register_at_entry,  ///< What the register `number` held when the function was entered.
    frame_base,
    call_frame_address,
    thread_local_block,  ///< The thread has the image's variables there.
    load,                ///< `number` bytes at `left`, zero-extended.
    // The rest combine `left` and `right`. Comparisons are signed, and give 0 or 1.
    add,
    subtract,
    multiply,
    divide,     ///< Unsigned.
    remainder,  ///< Unsigned.
    bit_and,
    bit_or,
    bit_xor,
    shift_left,
    shift_right,
    shift_right_signed,
    equal,
    less,
  };
  Operation operation = Operation::constant;
  std::uint64_t number = 0;
  Expression left, right;
  const Image* image = nullptr;
  bool is_user_memory = false;  ///< Only a load has this.
  std::uint64_t weight = 1;     ///< The nodes that a back end has to emit; shared ones count each time.
};
using Operation = Node::Operation;

Expression constant(std::uint64_t number);
Expression read_register(std::uint64_t dwarf_number);
Expression image_address(const Image& image, LinkAddress address);
Expression current_task();
/// A node without operands.
Expression leaf(Operation operation, std::uint64_t number = 0);
Expression load(Expression address, std::uint64_t bytes, bool is_user_memory = false);
Expression caught_at_entry(std::uint64_t dwarf_number, Expression frame_address);
/// Folds what is constant, so that `(r + 8) + 8` comes out as `r + 16`.
Expression combine(Operation operation, Expression left, Expression right);
inline Expression plus(Expression base, std::uint64_t offset) {
  return combine(Operation::add, std::move(base), constant(offset));
}
/// It rounds towards zero, as C does.
Expression divide_signed(const Expression& left, const Expression& right);
Expression absolute(const Expression& value);
/// `bits` bits from bit `shift` on, extended to 64.
Expression extract(Expression value, std::uint64_t shift, std::uint64_t bits, bool is_signed);

/// What is known of a machine at one moment. Each function may be left empty.
struct KnownState {
  std::function<std::optional<std::uint64_t>(std::uint64_t dwarf_number)> in_register;
  std::function<std::optional<std::uint64_t>(std::uint64_t address, std::uint64_t bytes)> in_memory;
};
/// Nothing if it takes more than is known.
std::optional<std::uint64_t> evaluate(const Expression& expression, const KnownState& state);
bool uses(const Expression& expression, Operation operation);
/// A bit for each register that it reads.
std::uint32_t registers_in(const Expression& expression);

std::optional<std::uint64_t> constant_in(const Expression& expression);
/// `base + offset`; the offset is 0 for anything but such a sum.
std::pair<Expression, std::int64_t> split_offset(const Expression& expression);

}  // namespace probeline
