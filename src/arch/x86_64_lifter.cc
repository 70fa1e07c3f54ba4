#include <bit>

#include "arch/arch.h"
#include "arch/lifter.h"
#include "arch/zydis.h"
#include "base/bits.h"

namespace probeline {
namespace {

class X86Lifter : public Lifter {
 public:
  X86Lifter(const X86Instruction& instruction, LinkAddress address)
      : instruction_(instruction),
        first_(instruction.operands[0]),
        second_(instruction.operands[1]),
        bits_(first_.size),
        next_(address + instruction.decoded.length) {
    if (!lift_by_category() && !(has_plain_operands() && lift_by_mnemonic())) lift_unknown();
  }

 private:
  using enum Opcode;
  using X86Operand = ZydisDecodedOperand;
  static constexpr Input ax{0}, dx{1}, cx{2}, bp{6}, sp{7};

  static Input whole(ZydisRegister name) { return in(dwarf_number_of(name).value_or(no_location)); }
  static bool is_memory(const X86Operand& operand) { return operand.type == ZYDIS_OPERAND_TYPE_MEMORY; }
  static bool is_register(const X86Operand& operand) { return operand.type == ZYDIS_OPERAND_TYPE_REGISTER; }
  static bool is_high_byte(ZydisRegister name) { return name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH; }
  bool is_with_itself() const {
    return is_register(first_) && is_register(second_) && first_.reg.value == second_.reg.value;
  }
  bool has_plain_operands() const {
    return std::ranges::none_of(
        instruction_.all_operands().first(instruction_.decoded.operand_count_visible),
        [](const X86Operand& one) { return is_register(one) && whole(one.reg.value).is_constant(); });
  }

  /// The low four bits of the opcode, in jcc, setcc and cmovcc alike.
  Input condition_holds() {
    using enum FlagCondition;
    constexpr std::array conditions{overflow, not_overflow, below, not_below, equal, not_equal, not_above,   above,
                                    negative, not_negative, other, not_other, less,  not_less,  not_greater, greater};
    return holds(conditions.at(instruction_.decoded.opcode & 0xfU));
  }

  Address locate(const X86Operand& operand) {
    const auto& memory = operand.mem;
    Address address{whole(memory.base), memory.disp.value,
                    memory.segment == ZYDIS_REGISTER_GS || memory.segment == ZYDIS_REGISTER_FS};
    if (Input index = whole(memory.index); !index.is_constant()) {
      if (memory.scale > 1) index = compute(shift_left, 64, index, constant(std::countr_zero(memory.scale)));
      address.base = address.base.is_constant()
                         ? index
                         : set(memory.scale > 1 ? index : temporary(), add, 64, address.base, index);
    } else if (memory.index != ZYDIS_REGISTER_NONE) {
      address.base = compute(unknown, 64, address.base);
    }
    if (address.base.is_constant())
      address.base = constant((memory.base == ZYDIS_REGISTER_NONE ? 0 : next_.value) +
                              static_cast<std::uint64_t>(std::exchange(address.displacement, 0)));
    if (instruction_.decoded.address_width == 32)
      address.base = update(add, 32, address.base, constant(std::exchange(address.displacement, 0)));
    return address;
  }

  /// Of the one operand in memory, so that a read and a write share it.
  const Address& address_of(const X86Operand& operand) {
    if (!address_) address_ = locate(operand);
    return *address_;
  }

  Input read(const X86Operand& operand) {
    if (is_memory(operand)) return load_from(address_of(operand), operand.size);
    if (!is_register(operand)) return constant(probeline::sign_extend(operand.imm.value.u, bits_));
    const Input value = whole(operand.reg.value);
    return is_high_byte(operand.reg.value) ? compute(shift_right, 16, value, constant(8)) : value;
  }

  /// Returns where the value is afterwards.
  Input write(const X86Operand& operand, Input value) {
    if (is_memory(operand)) {
      store_to(address_of(operand), operand.size, value);
      return value;
    }
    const Input to = whole(operand.reg.value);
    if (operand.size >= 32) return assign(to, operand.size, value);
    if (is_high_byte(operand.reg.value))
      set(to, insert, 16, to, update(insert, 8, compute(shift_left, 16, value, constant(8)), to));
    else
      set(to, insert, operand.size, to, value);
    return value;
  }

  void push(Input value) {
    store_to({sp, -8}, 64, value);
    set(sp, add, 64, sp, constant(-8));
  }

  Input pop(Input top) {
    const Input value = load_from({top}, 64);
    set(sp, add, 64, top, constant(8));
    return value;
  }

  /// Sets the flags of `mask` as `others` has them, and the rest as `most` has.
  void mix_flags(Input most, unsigned mask, Input others) {
    const Input kept = update(bit_and, 64, others, constant(mask));
    set(flags, bit_or, 64, update(bit_and, 64, most, constant(~mask & 0xfU)), kept);
  }

  void lift_sum(Opcode opcode, Input a, Input b) {
    set(flags, opcode == add ? compare_sum : compare, bits_, a, b);
    write(first_, compute(opcode, bits_, a, b));
  }

  void lift_step(Opcode opcode) {
    const Input a = read(first_);
    mix_flags(compute(opcode == add ? compare_sum : compare, bits_, a, constant(1)), below_flag, flags);
    write(first_, compute(opcode, bits_, a, constant(1)));
  }

  void lift_with_carry(Opcode opcode) {
    const Input carry = holds(FlagCondition::below);
    if (opcode == subtract && is_with_itself()) return lift_sum(subtract, constant(0), carry);
    const Input a = read(first_);
    const Input b = read(second_);
    set(flags, unknown, 64, a, b, carry);
    write(first_, update(opcode, bits_, update(opcode, bits_, a, b), carry));
  }

  void lift_logic(Opcode opcode) {
    const bool is_cleared = opcode == bit_xor && is_with_itself();
    const Input a = read(first_);
    const Input b = read(second_);
    const bool is_filled = opcode == bit_or && b == constant(-1);
    const Input result = is_cleared ? constant(0) : is_filled ? b : compute(opcode, bits_, a, b);
    set(flags, compare, bits_, write(first_, result), constant(0));
  }

  void lift_shift(Opcode opcode) {
    const Input a = read(first_);
    const unsigned mask = bits_ == 64 ? 63 : 31;
    if (is_register(second_)) {
      set(flags, unknown, 64, a, cx, flags);
      write(first_, compute(opcode, bits_, a, compute(bit_and, 8, cx, constant(mask))));
      return;
    }
    const Input count = constant(second_.imm.value.u & mask);
    if (count.number != 0) set(flags, unknown, 64, a);
    const Input result = write(first_, update(opcode, bits_, a, count));
    if (count.number != 0) mix_flags(compute(compare, bits_, result, constant(0)), below_flag | overflow_flag, flags);
  }

  void lift_rotation(bool is_left) {
    const Input a = read(first_);
    const auto count = static_cast<unsigned>(second_.imm.value.u);
    set(flags, unknown, 64, a, flags);
    write(first_, extract(bits_, a, a, (is_left ? 0 - count : count) % bits_));
  }

  /// `change` is what happens to the bit afterwards, or `copy`.
  void lift_bit_test(Opcode change) {
    Input number = read(second_);
    if (is_memory(first_) && is_register(second_)) {  // The number counts on into other words.
      Address address = locate(first_);
      const int shift = std::countr_zero(bits_);
      const Input words = update(shift_right_signed, 64, compute(sign_extend, bits_, number), constant(shift));
      address.base = set(words, add, 64, address.base, update(shift_left, 64, words, constant(shift - 3)));
      address_ = address;
    }
    number =
        number.is_constant() ? constant(number.number & (bits_ - 1)) : compute(bit_and, 8, number, constant(bits_ - 1));
    const Input a = read(first_);
    const Input bit = update(bit_and, bits_, compute(shift_right, bits_, a, number), constant(1));
    set(flags, shift_left, 64, bit, constant(std::countr_zero(unsigned{below_flag})));
    if (change == copy) return;
    set(bit, shift_left, bits_, constant(1), number);
    if (change == bit_and) update(bit_xor, bits_, bit, constant(-1));
    write(first_, set(bit, change, bits_, a, bit));
  }

  void lift_product() {
    const bool has_factor = instruction_.decoded.operand_count_visible == 3;
    const Input a = read(has_factor ? second_ : first_);
    const Input b = read(instruction_.operands[has_factor ? 2 : 1]);
    set(flags, unknown, 64, a, b);
    write(first_, compute(multiply, bits_, a, b));
  }

  /// Only a dividend whose upper half is 0 is followed.
  void lift_division(bool is_signed) {
    const Input divisor = read(first_);
    const Input quotient = compute(divide, bits_, ax, divisor);
    const Input other = compute(unknown, 64, ax, dx, divisor);
    set(flags, unknown, 64, other);
    if (is_signed || bits_ < 32) {
      if (bits_ > 8) set(dx, unknown, 64, other);
      set(ax, unknown, 64, other);
      return;
    }
    const Input upper = compute(copy, bits_, dx);
    const Input product = compute(multiply, bits_, quotient, divisor);
    set(dx, select, bits_, other, set(product, subtract, bits_, ax, product), upper);
    set(ax, select, bits_, other, quotient, upper);
  }

  void lift_exchange(bool adds) {
    const Input old = update(copy, bits_, read(first_));
    const Input other = update(copy, bits_, read(second_));
    if (adds) set(flags, compare_sum, bits_, old, other);
    if (adds) update(add, bits_, other, old);
    if (is_memory(first_)) write(first_, other);
    write(second_, old);
    if (!is_memory(first_)) write(first_, other);
  }

  void lift_compare_exchange() {
    const Input old = read(first_);
    set(flags, compare, bits_, ax, old);
    const Input is_equal = holds(FlagCondition::equal);
    write(first_, compute(select, bits_, read(second_), old, is_equal));
    set(ax, select, 64, ax, bits_ < 32 ? compute(insert, bits_, ax, old) : old, is_equal);
  }

  bool lift_by_category() {
    switch (instruction_.decoded.meta.category) {
      case ZYDIS_CATEGORY_NOP:
      case ZYDIS_CATEGORY_WIDENOP:
      case ZYDIS_CATEGORY_PREFETCH:
      case ZYDIS_CATEGORY_RET:
        return true;
      case ZYDIS_CATEGORY_CALL:
      case ZYDIS_CATEGORY_UNCOND_BR:
        if (is_memory(first_) || is_register(first_)) set({}, jump, 64, read(first_));
        return true;
      case ZYDIS_CATEGORY_COND_BR:
        if (instruction_.decoded.opcode < 0x90) {
          branch_if(condition_holds());
        } else {  // loop, jrcxz and xbegin
          lift_unknown();
          branch_if(compute(unknown, 64, cx, flags));
        }
        return true;
      case ZYDIS_CATEGORY_SETCC:
        write(first_, condition_holds());
        return true;
      case ZYDIS_CATEGORY_CMOV: {
        const Input other = read(second_);
        write(first_, compute(select, bits_, other, read(first_), condition_holds()));
        return true;
      }
      case ZYDIS_CATEGORY_PUSH:
      case ZYDIS_CATEGORY_POP:
        return lift_stack_operation(instruction_.decoded.meta.category == ZYDIS_CATEGORY_PUSH);
      default:
        return false;
    }
  }

  bool lift_stack_operation(bool pushes) {
    if (instruction_.decoded.operand_width != 64 || !has_plain_operands()) return false;
    const bool is_of_flags = instruction_.decoded.operand_count_visible == 0;
    if (pushes)
      push(is_of_flags                                   ? compute(unknown, 64, flags)
           : first_.type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? constant(first_.imm.value.s)
                                                         : read(first_));
    else if (is_of_flags)
      set(flags, unknown, 64, pop(sp));
    else
      write(first_, pop(sp));
    return true;
  }

  bool lift_by_mnemonic() {
    const ZydisMnemonic mnemonic = instruction_.decoded.mnemonic;
    switch (mnemonic) {
      case ZYDIS_MNEMONIC_MOV:
        write(first_, read(second_));
        break;
      case ZYDIS_MNEMONIC_MOVZX:
        write(first_, is_memory(second_) ? read(second_) : update(copy, second_.size, read(second_)));
        break;
      case ZYDIS_MNEMONIC_MOVSX:
      case ZYDIS_MNEMONIC_MOVSXD:
      case ZYDIS_MNEMONIC_CBW:
      case ZYDIS_MNEMONIC_CWDE:
      case ZYDIS_MNEMONIC_CDQE:
        write(first_, update(sign_extend, second_.size, read(second_)));
        break;
      case ZYDIS_MNEMONIC_CDQ:
      case ZYDIS_MNEMONIC_CQO:
        set(dx, shift_right_signed, bits_, ax, constant(bits_ - 1));
        break;
      case ZYDIS_MNEMONIC_LEA: {
        const Address address = locate(second_);
        write(first_, address.displacement == 0 ? address.base
                                                : update(add, bits_, address.base, constant(address.displacement)));
        break;
      }
      case ZYDIS_MNEMONIC_ADD:
      case ZYDIS_MNEMONIC_SUB: {
        const Input a = read(first_);
        lift_sum(mnemonic == ZYDIS_MNEMONIC_ADD ? add : subtract, a, read(second_));
        break;
      }
      case ZYDIS_MNEMONIC_NEG:
        lift_sum(subtract, constant(0), read(first_));
        break;
      case ZYDIS_MNEMONIC_INC:
      case ZYDIS_MNEMONIC_DEC:
        lift_step(mnemonic == ZYDIS_MNEMONIC_INC ? add : subtract);
        break;
      case ZYDIS_MNEMONIC_ADC:
      case ZYDIS_MNEMONIC_SBB:
        lift_with_carry(mnemonic == ZYDIS_MNEMONIC_ADC ? add : subtract);
        break;
      case ZYDIS_MNEMONIC_NOT:
        write(first_, update(bit_xor, bits_, read(first_), constant(-1)));
        break;
      case ZYDIS_MNEMONIC_AND:
      case ZYDIS_MNEMONIC_OR:
      case ZYDIS_MNEMONIC_XOR:
        lift_logic(mnemonic == ZYDIS_MNEMONIC_AND ? bit_and : mnemonic == ZYDIS_MNEMONIC_OR ? bit_or : bit_xor);
        break;
      case ZYDIS_MNEMONIC_SHL:
      case ZYDIS_MNEMONIC_SHR:
      case ZYDIS_MNEMONIC_SAR:
        lift_shift(mnemonic == ZYDIS_MNEMONIC_SHL   ? shift_left
                   : mnemonic == ZYDIS_MNEMONIC_SHR ? shift_right
                                                    : shift_right_signed);
        break;
      case ZYDIS_MNEMONIC_ROL:
      case ZYDIS_MNEMONIC_ROR:
        if (is_register(second_)) return false;
        lift_rotation(mnemonic == ZYDIS_MNEMONIC_ROL);
        break;
      case ZYDIS_MNEMONIC_CMP: {
        const Input a = read(first_);
        set(flags, compare, bits_, a, read(second_));
        break;
      }
      case ZYDIS_MNEMONIC_TEST: {
        const Input a = read(first_);
        set(flags, compare, bits_, is_with_itself() ? a : compute(bit_and, bits_, a, read(second_)), constant(0));
        break;
      }
      case ZYDIS_MNEMONIC_BT:
      case ZYDIS_MNEMONIC_BTC:
        lift_bit_test(mnemonic == ZYDIS_MNEMONIC_BT ? copy : bit_xor);
        break;
      case ZYDIS_MNEMONIC_BTS:
      case ZYDIS_MNEMONIC_BTR:
        lift_bit_test(mnemonic == ZYDIS_MNEMONIC_BTS ? bit_or : bit_and);
        break;
      case ZYDIS_MNEMONIC_IMUL:
        if (instruction_.decoded.operand_count_visible == 1) return false;
        lift_product();
        break;
      case ZYDIS_MNEMONIC_DIV:
      case ZYDIS_MNEMONIC_IDIV:
        lift_division(mnemonic == ZYDIS_MNEMONIC_IDIV);
        break;
      case ZYDIS_MNEMONIC_XCHG:
      case ZYDIS_MNEMONIC_XADD:
        lift_exchange(mnemonic == ZYDIS_MNEMONIC_XADD);
        break;
      case ZYDIS_MNEMONIC_CMPXCHG:
        if (!is_memory(first_)) return false;
        lift_compare_exchange();
        break;
      case ZYDIS_MNEMONIC_LEAVE:
        assign(bp, 64, pop(bp));
        break;
      default:
        return false;
    }
    return true;
  }

  /// All that it writes depends on all that it reads.
  void lift_unknown() {
    constexpr ZydisAccessedFlagsMask followed =
        ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_OF;
    const ZydisAccessedFlags& used = *instruction_.decoded.cpu_flags;
    const bool repeats = (instruction_.decoded.attributes &
                          (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) != 0;
    Input mixed;
    const auto mix = [&](Input input) {
      if (!input.is_constant()) mixed = mixed.is_constant() ? input : update(unknown, 64, mixed, input);
    };
    const auto place_of = [&](const X86Operand& operand) {
      Address address = operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN ? locate(operand) : address_of(operand);
      if (repeats) address.count = cx;
      return address;
    };
    if ((used.tested & followed) != 0) mix(flags);
    for (const X86Operand& operand : instruction_.all_operands()) {
      if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) == 0) continue;
      if (is_register(operand)) mix(whole(operand.reg.value));
      if (is_memory(operand)) mix(load_from(place_of(operand), operand.size));
    }
    auto value = [&, is_made = false]() mutable {
      if (!std::exchange(is_made, true)) mixed = update(unknown, 64, mixed);
      return mixed;
    };
    for (const X86Operand& operand : instruction_.all_operands()) {
      if (!is_memory(operand) || (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
      const Address address = place_of(operand);
      store_to(address, operand.size, value());
    }
    for (const X86Operand& operand : instruction_.all_operands()) {
      if (is_register(operand) && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 &&
          !whole(operand.reg.value).is_constant())
        set(whole(operand.reg.value), unknown, 64, value(), operand.size < 32 ? whole(operand.reg.value) : Input{});
    }
    if (((used.modified | used.set_0 | used.set_1 | used.undefined) & followed) != 0) set(flags, unknown, 64, value());
  }

  const X86Instruction& instruction_;
  const X86Operand& first_;
  const X86Operand& second_;
  unsigned bits_;
  LinkAddress next_;
  std::optional<Address> address_;
};

}  // namespace

MicroOperations lift_x86_64(Bytes code, LinkAddress address) {
  const auto instruction = decode_x86(code);
  return instruction ? X86Lifter(*instruction, address).take() : MicroOperations();
}

}  // namespace probeline
