#include "tracefs/fetch_text.h"

#include <bit>

namespace probeline {
namespace {

constexpr std::size_t longest_fetch = 63;

Failure inexpressible(std::string_view what) {
  return fail(ErrorKind::unsupported, "{}, which tracefs cannot record", what,
              Advice{"To read it live, use", Control::trace});
}

Result<std::string> value_text(const Expression& value, const FetchSyntax& syntax);

Result<std::string> memory_text(const Expression& address, bool is_user_memory, const FetchSyntax& syntax) {
  const auto [base, offset] = split_offset(address);
  if (base->operation == Operation::image_address)
    return syntax.static_memory(*base->image, {base->number + static_cast<std::uint64_t>(offset)});
  if (is_user_memory && !syntax.features.user_memory)
    return fail(ErrorKind::unsupported, "this kernel's tracefs cannot read user memory");
  if (base->operation == Operation::constant)
    return fmt::format("+{}0({})", is_user_memory ? "u" : "", TRY(value_text(base, syntax)));
  return fmt::format("{}{}{}({})", offset < 0 ? '-' : '+', is_user_memory ? "u" : "",
                     offset < 0 ? -static_cast<std::uint64_t>(offset) : static_cast<std::uint64_t>(offset),
                     TRY(value_text(base, syntax)));
}

Result<std::string> value_text(const Expression& value, const FetchSyntax& syntax) {
  if (uses(value, Operation::current_cpu))
    return inexpressible("it is a per-CPU variable, whose address differs on each CPU");
  if (uses(value, Operation::thread_pointer)) return inexpressible("it is in thread-local storage");
  switch (value->operation) {
    case Operation::read_register:
      return fmt::format("%{}", syntax.arch.registers[value->number]);
    case Operation::constant:
      if (!syntax.features.immediates)
        return fail(ErrorKind::unsupported, "it is a constant, which this kernel's tracefs cannot record");
      return fmt::format("\\{}", static_cast<std::int64_t>(value->number));
    case Operation::load:
      if (value->number != 8) break;
      return memory_text(value->left, value->is_user_memory, syntax);
    case Operation::current_task:
      return inexpressible("it is reached through the current task");
    default:
      break;
  }
  return inexpressible(split_offset(value).first->operation == Operation::image_address
                           ? "it is the address of a static object"
                           : "it has to be computed");
}

/// Looks through the shifts and masks that only move the wanted bits. `count` shrinks where the top ones are known to
/// be zero.
Bits without_masks(Bits bits) {
  while (const auto number = constant_in(bits.container->right)) {
    const Operation operation = bits.container->operation;
    const Expression inner = bits.container->left;
    if (operation == Operation::bit_and && (*number & (*number + 1)) == 0 &&
        static_cast<std::uint64_t>(std::popcount(*number)) > bits.shift) {
      bits.count = std::min(bits.count, static_cast<std::uint64_t>(std::popcount(*number)) - bits.shift);
    } else if ((operation == Operation::shift_right && *number < 64 - bits.shift) ||
               (operation == Operation::shift_right_signed && *number <= 64 - bits.shift - bits.count)) {
      bits.shift += *number;
      bits.count = std::min(bits.count, 64 - bits.shift);
    } else if (operation == Operation::shift_left && *number <= bits.shift) {
      bits.shift -= *number;
    } else {
      break;
    }
    bits.container = inner;
  }
  return bits;
}

/// Of something larger than a word, or of an odd size, tracefs records the front.
std::uint64_t recorded_bits(const Fetch& fetch) {
  if (fetch.bitfield_size != 0) return std::min<std::uint64_t>(fetch.bitfield_size, 64);
  return std::bit_floor(std::min<std::uint64_t>(fetch.type.size() == 0 ? 8 : fetch.type.size(), 8)) * 8;
}

bool is_style(std::string_view cast) { return cast == "s" || cast == "u" || cast == "x"; }
bool is_text(std::string_view cast) { return cast == "string" || cast == "ustring"; }

Result<FetchText> scalar_text(const Fetch& fetch, const Argument& argument, const FetchSyntax& syntax) {
  const std::string type = plain_type(fetch, argument, syntax.features);
  const std::uint64_t wanted = recorded_bits(fetch);
  const Bits bits = without_masks(TRY(bits_of(fetch, wanted)));
  const Node& source = *bits.container;
  if (source.operation == Operation::constant)
    return FetchText{
        TRY(value_text(extract(bits.container, bits.shift, bits.count, fetch.type.is_signed() && bits.count == wanted),
                       syntax)),
        type};

  const bool is_load = source.operation == Operation::load;
  const std::uint64_t container = is_load ? source.number * 8 : 64;
  if (!std::has_single_bit(container) || bits.shift >= container) return inexpressible("it has to be computed");
  const std::uint64_t count = std::min(bits.count, container - bits.shift);
  std::string text =
      TRY(is_load ? memory_text(source.left, source.is_user_memory, syntax) : value_text(bits.container, syntax));
  if (bits.shift == 0 && count == wanted && fetch.bitfield_size == 0) return FetchText{text, type};
  if (count == wanted && (argument.type.empty() ? fetch.type.is_signed() : type.starts_with('s')))
    return inexpressible("it is a signed field of bits (a cast to :u gives those)");
  return FetchText{text, fmt::format("b{}@{}/{}", count, bits.shift, container)};
}

}  // namespace

std::string plain_type(const Fetch& fetch, const Argument& argument, const Features& features) {
  if (!argument.type.empty() && !is_style(argument.type)) return argument.type;
  if (fetch.type.size() == 0 && argument.type.empty()) return "";
  char style = argument.type.empty() ? (fetch.type.is_signed() ? 's' : 'x') : argument.type.front();
  if (style == 'x' && !features.hex_types) style = 'u';
  return fmt::format("{}{}", style, std::max<std::uint64_t>(std::bit_ceil(recorded_bits(fetch)), 8));
}

Result<FetchText> to_fetch_text(const Fetch& fetch, const Argument& argument, const FetchSyntax& syntax) {
  FetchText text{.type = argument.type};
  if (is_text(argument.type) || argument.type.ends_with(']')) {
    const Piece memory = TRY(is_text(argument.type) ? text_of(fetch, argument.reads_user_memory) : memory_of(fetch));
    const auto [base, offset] = split_offset(memory.expression);
    text.fetch = base->operation == Operation::current_task && argument.syntax.text == "comm"
                     ? "$comm"
                     : TRY(memory_text(memory.expression, memory.is_user_memory, syntax));
  } else {
    text = TRY(scalar_text(fetch, argument, syntax));
  }
  if (text.fetch.size() + 1 + text.type.size() > longest_fetch) return inexpressible("it is behind too many pointers");
  return text;
}

std::optional<FetchText> marker_operand_text(const MarkerOperand& operand, const Arch& arch) {
  const auto [kind, base, number] = operand.place;
  if (kind == Operand::Kind::other) return std::nullopt;
  return FetchText{kind == Operand::Kind::constant ? fmt::format("\\{}", number)
                   : kind == Operand::Kind::memory ? fmt::format("{:+}(%{})", number, arch.registers[base])
                                                   : fmt::format("%{}", arch.registers[base]),
                   operand.type};
}

}  // namespace probeline
