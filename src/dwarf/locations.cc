// A location is a program for a stack machine, and only its end says what the result means: `breg7+48` is an address,
// and `breg7+48, stack_value` the value itself. So all of it is run, on expressions in place of numbers.
#include "dwarf/locations.h"

#include <dwarf.h>

#include "base/cursor.h"

namespace probeline {
namespace {

constexpr std::size_t most_operations = 1024;
constexpr std::uint64_t heaviest_expression = 256;

Failure unsupported(std::string_view what) { return fail(ErrorKind::unsupported, "its location uses {}", what); }
/// libdw 0.188 does not check the length of an implicit value that ends its expression.
bool is_inside_file(const Dwarf_Block& block, const Dwarf_Attribute& attribute) {
  Elf* elf = dwarf_getelf(dwarf_cu_getdwarf(attribute.cu));
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    const Elf_Data* data = elf_getdata(section, nullptr);
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(block.data) -
                                  reinterpret_cast<std::uintptr_t>(data == nullptr ? nullptr : data->d_buf);
    if (data != nullptr && offset <= data->d_size && block.length <= data->d_size - offset) return true;
  }
  return false;
}

Storage literal_bytes(const Dwarf_Block& block) {
  Storage storage;
  for (Cursor cursor({block.data, std::min<std::size_t>(block.length, 4096)}); !cursor.at_end();) {
    const std::uint64_t size = std::min<std::uint64_t>(cursor.remaining(), 8);
    storage.push_back({Piece::Kind::value, constant(cursor.number(size)), size * 8});
  }
  return storage.empty() ? missing_storage(optimized_out()) : storage;
}

std::optional<std::uint64_t> register_named_by(const Dwarf_Op& op) {
  if (op.atom >= DW_OP_reg0 && op.atom <= DW_OP_reg31) return op.atom - DW_OP_reg0;
  return op.atom == DW_OP_regx ? std::optional(op.number) : std::nullopt;
}

/// Null if the operation is not one of two operands.
Expression apply_binary(std::uint8_t atom, const Expression& a, const Expression& b) {
  using enum Node::Operation;
  const auto negated = [](Expression truth) { return combine(bit_xor, std::move(truth), probeline::constant(1)); };
  // clang-format off
  switch (atom) {
    case DW_OP_plus: return combine(add, a, b);
    case DW_OP_minus: return combine(subtract, a, b);
    case DW_OP_mul: return combine(multiply, a, b);
    case DW_OP_div: return divide_signed(a, b);
    case DW_OP_mod: return combine(remainder, a, b);
    case DW_OP_and: return combine(bit_and, a, b);
    case DW_OP_or: return combine(bit_or, a, b);
    case DW_OP_xor: return combine(bit_xor, a, b);
    case DW_OP_shl: return combine(shift_left, a, b);
    case DW_OP_shr: return combine(shift_right, a, b);
    case DW_OP_shra: return combine(shift_right_signed, a, b);
    case DW_OP_eq: return combine(equal, a, b);
    case DW_OP_ne: return negated(combine(equal, a, b));
    case DW_OP_lt: return combine(less, a, b);
    case DW_OP_gt: return combine(less, b, a);
    case DW_OP_ge: return negated(combine(less, a, b));
    case DW_OP_le: return negated(combine(less, b, a));
    default: return nullptr;
  }
  // clang-format on
}

/// Runs the operations of one piece.
class Evaluator {
 public:
  Evaluator(Dwarf_Attribute* attribute, const VariableOf& variable_of)
      : attribute_(attribute), variable_of_(variable_of) {}

  Result<Storage> run(std::span<Dwarf_Op> operations) {
    if (operations.empty()) return fail(optimized_out());
    if (operations.size() == 1) {
      if (auto whole = TRY(run_alone(operations.front()))) return std::move(*whole);
    }
    const bool is_value = operations.back().atom == DW_OP_stack_value;
    for (Dwarf_Op& op : operations.first(operations.size() - (is_value ? 1 : 0))) {
      stack_.push_back(TRY(step(op)));
      if (stack_.back()->weight > heaviest_expression) return unsupported("too long a computation");
    }
    return Storage{{is_value ? Piece::Kind::value : Piece::Kind::memory, TRY(pop())}};
  }

 private:
  /// The operations that are a location by themselves.
  Result<std::optional<Storage>> run_alone(Dwarf_Op& op) {
    if (const auto number = register_named_by(op)) return Storage{{Piece::Kind::value, read_register(*number)}};
    if (Dwarf_Block block; op.atom == DW_OP_implicit_value &&
                           dwarf_getlocation_implicit_value(attribute_, &op, &block) == 0 &&
                           is_inside_file(block, *attribute_))
      return literal_bytes(block);
    if (op.atom != DW_OP_implicit_pointer && op.atom != DW_OP_GNU_implicit_pointer) return std::nullopt;
    Dwarf_Die target;
    if (!variable_of_ || dwarf_getlocation_die(attribute_, &op, &target) != 0) return fail(optimized_out());
    return Storage{{.kind = Piece::Kind::implicit_pointer,
                    .pointee_variable = variable_of_(target),
                    .pointee_offset = op.number2}};
  }

  Result<Expression> peek(std::uint64_t depth) {
    if (depth >= stack_.size()) return fail(ErrorKind::damaged, "its location is malformed");
    return stack_[stack_.size() - 1 - depth];
  }

  Result<Expression> pop() {
    return peek(0).map([&](Expression top) {
      stack_.pop_back();
      return top;
    });
  }

  /// Takes the operands off the stack, and gives the new top.
  Result<Expression> step(Dwarf_Op& op) {
    if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) return constant(op.atom - DW_OP_lit0);
    if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) return constant(op.number);
    if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31) return plus(read_register(op.atom - DW_OP_breg0), op.number);
    switch (op.atom) {
      case DW_OP_bregx:
        return plus(read_register(op.number), op.number2);
      case DW_OP_fbreg:
        return plus(leaf(Operation::frame_base), op.number);
      case DW_OP_call_frame_cfa:
        return leaf(Operation::call_frame_address);
      case DW_OP_addr:
        return leaf(Operation::static_address, op.number);
      case DW_OP_addrx:
      case DW_OP_GNU_addr_index:
        return indexed_address(op);
      case DW_OP_entry_value:
      case DW_OP_GNU_entry_value:
        return entry_value(op);
      case DW_OP_GNU_parameter_ref:
        return fail(ErrorKind::optimized_out, "it is optimized out, and only the caller knows its value");
      case DW_OP_convert:
      case DW_OP_GNU_convert:
        return convert(op);
      case DW_OP_form_tls_address:
      case DW_OP_GNU_push_tls_address:
        return combine(Operation::add, leaf(Operation::thread_local_block), TRY(pop()));
      case DW_OP_bra:
      case DW_OP_skip:
        return unsupported("a branch (DW_OP_bra)");
      default:
        return op.atom >= DW_OP_dup && op.atom <= DW_OP_rot ? rearrange(op) : compute(op);
    }
  }

  Result<Expression> rearrange(const Dwarf_Op& op) {
    if (op.atom == DW_OP_dup || op.atom == DW_OP_over) return peek(op.atom == DW_OP_dup ? 0 : 1);
    if (op.atom == DW_OP_pick) return peek(op.number);
    const Expression first = TRY(pop());
    Expression second = TRY(pop());
    if (op.atom == DW_OP_drop) return second;
    const Expression third = op.atom == DW_OP_rot ? TRY(pop()) : nullptr;
    stack_.push_back(first);
    if (third) stack_.push_back(third);
    return second;
  }

  Result<Expression> compute(const Dwarf_Op& op) {
    const auto unknown = [&] { return unsupported(fmt::format("the DWARF operation {:#x}", op.atom)); };
    if (stack_.empty()) return unknown();
    const Expression top = TRY(pop());
    if (is_typed_) return unsupported("typed arithmetic (DW_OP_convert)");
    switch (op.atom) {
      case DW_OP_deref:
        return load(top, 8);
      case DW_OP_deref_size:
        if (op.number == 0 || op.number > 8) return unknown();
        return load(top, op.number);
      case DW_OP_plus_uconst:
        return plus(top, op.number);
      case DW_OP_neg:
        return combine(Operation::subtract, constant(0), top);
      case DW_OP_not:
        return combine(Operation::bit_xor, top, constant(UINT64_MAX));
      case DW_OP_abs:
        return absolute(top);
      default:
        Expression result = stack_.empty() ? nullptr : apply_binary(op.atom, TRY(pop()), top);
        if (!result) return unknown();
        return result;
    }
  }

  Result<Expression> indexed_address(Dwarf_Op& op) {
    Dwarf_Attribute entry;
    Dwarf_Addr address = 0;
    if (dwarf_getlocation_attr(attribute_, &op, &entry) != 0 || dwarf_formaddr(&entry, &address) != 0)
      return fail(ErrorKind::damaged, "its address is missing from .debug_addr");
    return leaf(Operation::static_address, address);
  }

  Result<Expression> entry_value(Dwarf_Op& op) {
    Dwarf_Attribute block;
    Dwarf_Op* inner = nullptr;
    std::size_t count = 0;
    const bool is_read =
        dwarf_getlocation_attr(attribute_, &op, &block) == 0 && dwarf_getlocation(&block, &inner, &count) == 0;
    const auto number = is_read && count == 1 ? register_named_by(*inner) : std::nullopt;
    if (!number) return unsupported("what memory held at the function's entry (DW_OP_entry_value)");
    return leaf(Operation::register_at_entry, *number);
  }

  /// Compilers widen and narrow integers this way.
  Result<Expression> convert(Dwarf_Op& op) {
    is_typed_ = op.number != 0;
    if (!is_typed_) return pop();
    Dwarf_Die type;
    if (dwarf_getlocation_die(attribute_, &op, &type) != 0)
      return fail(ErrorKind::damaged, "its location is malformed");
    const std::uint64_t encoding = number_of(type, DW_AT_encoding).value_or(0);
    // Clang's one-bit type has a size of no bytes.
    const std::uint64_t bits = number_of(type, DW_AT_byte_size).value_or(0) * 8;
    if (bits == 0 || bits > 64 || encoding < DW_ATE_signed || encoding > DW_ATE_unsigned_char)
      return unsupported("a conversion that is not between integers (DW_OP_convert)");
    return extract(TRY(pop()), 0, bits, encoding <= DW_ATE_signed_char);
  }

  Dwarf_Attribute* attribute_;
  const VariableOf& variable_of_;
  std::vector<Expression> stack_;
  bool is_typed_ = false;
};

Storage compile_pieces(std::span<Dwarf_Op> operations, const Evaluator& fresh) {
  const auto run = [&](std::span<Dwarf_Op> part) {
    auto storage = Evaluator(fresh).run(part);
    return storage ? std::move(*storage) : missing_storage(storage.error());
  };
  if (operations.size() > most_operations) return missing_storage(unsupported("too long a computation").value());
  Storage storage;
  std::size_t first = 0;
  for (std::size_t index = 0; index < operations.size(); ++index) {
    const Dwarf_Op& op = operations[index];
    if (op.atom != DW_OP_piece && op.atom != DW_OP_bit_piece) continue;
    const std::uint64_t bits = std::min<std::uint64_t>(op.number, UINT32_MAX) * (op.atom == DW_OP_piece ? 8 : 1);
    Piece piece = run(operations.subspan(first, index - first)).front();
    if (op.atom == DW_OP_bit_piece && op.number2 != 0) piece = {.why_missing = unsupported("DW_OP_bit_piece").value()};
    const std::uint64_t known = std::min(piece.bits, bits);
    piece.bits = known;
    storage.push_back(std::move(piece));
    if (known < bits) storage.push_back({.bits = bits - known, .why_missing = optimized_out()});
    first = index + 1;
  }
  return storage.empty() ? run(operations) : storage;
}

}  // namespace

Storage compile_storage(LocationList& list, std::size_t range, const VariableOf& variable_of) {
  if (!list.operations.empty()) return compile_pieces(list.operations[range], {&list.attribute, variable_of});
  if (Dwarf_Block block; dwarf_formblock(&list.attribute, &block) == 0) return literal_bytes(block);
  // A negative constant has a signed form. The others are zero-extended, whatever the type.
  if (Dwarf_Word number = 0; dwarf_formudata(&list.attribute, &number) == 0)
    return {{Piece::Kind::value, constant(number)}};
  return missing_storage(optimized_out());
}

Expression compile_address(std::span<Dwarf_Op> operations) {
  return compile_pieces(operations, {nullptr, {}}).front().expression;
}

}  // namespace probeline
