#include <array>
#include <bit>

#include "arch/arm64_encoding.h"
#include "arch/lifter.h"
#include "base/cursor.h"

namespace probeline {
namespace {

constexpr Arm64Encoding data_immediate{0x1c000000, 0x10000000};
constexpr Arm64Encoding data_register{0x0e000000, 0x0a000000};
constexpr Arm64Encoding branch_or_system{0x1c000000, 0x14000000};
constexpr Arm64Encoding logic_register{0x1f000000, 0x0a000000};
constexpr Arm64Encoding conditional_compare{0x3fe00000, 0x3a400000};
constexpr Arm64Encoding conditional_select{0x3fe00800, 0x1a800000};
constexpr Arm64Encoding multiply_add{0x7f400000, 0x1b000000};
constexpr Arm64Encoding unsigned_division{0x7fe0fc00, 0x1ac00800};
constexpr Arm64Encoding shift_by_register{0x7fe0f000, 0x1ac02000};
constexpr Arm64Encoding access_with_offset{0x3b000000, 0x39000000};
constexpr Arm64Encoding access_unscaled{0x3b200000, 0x38000000};
constexpr Arm64Encoding access_unscaled_ordered{0x3f200c00, 0x19000000};
constexpr Arm64Encoding access_by_register{0x3b200c00, 0x38200800};
constexpr Arm64Encoding access_pair{0x3a000000, 0x28000000};
constexpr Arm64Encoding access_ordered{0x3f000000, 0x08000000};
constexpr Arm64Encoding atomic_operation{0x3f200c00, 0x38200000};

class Arm64Lifter : public Lifter {
 public:
  Arm64Lifter(std::uint32_t word, LinkAddress address) : word_(word), address_(address), bits_(32U << field(31, 1)) {
    if (is(load_or_store))
      lift_access();
    else if (is(data_immediate))
      lift_with_immediate();
    else if (is(data_register))
      lift_with_registers();
    else if (is(branch_or_system))
      lift_branch_or_system();
    else
      lift_vector();
  }

 private:
  using enum Opcode;
  static constexpr unsigned zero_or_stack = 31;

  bool is(const Arm64Encoding& encoding) const { return encoding.has(word_); }
  unsigned field(unsigned shift, unsigned bits = 5) const { return Arm64Word(word_).field(shift, bits); }
  bool has(unsigned bit) const { return field(bit, 1) != 0; }
  std::int64_t signed_field(unsigned shift, unsigned bits) const {
    return probeline::sign_extend(field(shift, bits), bits);
  }
  Input or_stack(unsigned shift) const { return in(field(shift)); }
  Input or_zero(unsigned shift) const { return field(shift) == zero_or_stack ? constant(0) : or_stack(shift); }

  Input write(Input to, Input value) { return to.is_constant() ? value : assign(to, bits_, value); }
  void write_unknown(Input to, Input a = {}, Input b = {}, Input c = {}) {
    if (!to.is_constant()) set(to, unknown, 64, a, b, c);
  }

  Input condition_holds(unsigned shift) {
    using enum FlagCondition;
    constexpr std::array conditions{equal,        not_equal, not_below, below,    negative, not_negative, overflow,
                                    not_overflow, above,     not_above, not_less, less,     greater,      not_greater};
    return field(shift, 4) < conditions.size() ? holds(conditions.at(field(shift, 4))) : constant(1);
  }

  Input shifted(Input value, unsigned kind, unsigned count) {
    constexpr std::array shifts{shift_left, shift_right, shift_right_signed};
    if (kind == shifts.size()) return extract(bits_, value, value, count % bits_);
    return count == 0 ? value : update(shifts.at(kind), bits_, value, constant(count));
  }

  /// The register at bit 16, extended as bits 13 to 15 say.
  Input extended(unsigned count) {
    const unsigned bits = 8U << field(13, 2);
    const Input value = bits == 64 ? or_zero(16) : compute(has(15) ? sign_extend : copy, bits, or_zero(16));
    return count == 0 ? value : update(shift_left, 64, value, constant(count));
  }

  /// The flags of `a - b` if bit 30 is set, else of `a + b`.
  Input flags_of(Input a, Input b) {
    if (has(30)) return compute(compare, bits_, a, b);
    if (b.is_constant() && b.number != 0) return compute(compare, bits_, a, constant(-b.number));
    return update(bit_xor, 64, compute(compare_sum, bits_, a, b), constant(below_flag));
  }

  void lift_sum(Input to, Input a, Input b) {
    if (has(29)) assign(flags, 64, flags_of(a, b));
    if (!to.is_constant()) write(to, b == constant(0) ? a : compute(has(30) ? subtract : add, bits_, a, b));
  }

  void lift_logic(Input to, Input b) {
    const Opcode opcode = std::array{bit_and, bit_or, bit_xor, bit_and}.at(field(29, 2));
    const bool is_move = opcode == bit_or && or_zero(5).is_constant();
    const Input result = write(to, is_move ? b : compute(opcode, bits_, or_zero(5), b));
    if (field(29, 2) == 3) set(flags, compare, bits_, result, constant(0));
  }

  /// A run of ones, rotated within an element that repeats.
  Input logical_immediate() const {
    const unsigned size = std::bit_floor(field(22, 1) << 6 | (~field(10, 6) & 0x3fU) | 1U);
    const std::uint64_t ones = low_mask((field(10, 6) & (size - 1)) + 1);
    std::uint64_t pattern = 0;
    for (unsigned at = 0; at < 64; at += size) pattern |= ones << at;
    return constant(probeline::sign_extend(std::rotr(pattern, static_cast<int>(field(16, 6))), bits_));
  }

  /// Puts `value`, which has no bits outside `mask`, in place of those bits of the destination.
  void write_field(std::uint64_t mask, Input value) {
    write(or_zero(0), update(bit_or, bits_, compute(bit_and, bits_, or_zero(0), constant(~mask)), value));
  }

  void lift_wide_move() {
    const unsigned shift = 16 * field(21, 2);
    const std::uint64_t value = std::uint64_t{field(5, 16)} << shift;
    if (has(29))
      write_field(low_mask(16) << shift, constant(value));
    else
      write(or_zero(0), constant(probeline::sign_extend(has(30) ? value : ~value, bits_)));
  }

  void lift_bitfield_move() {
    const unsigned rotation = field(16, 6) % bits_;
    const unsigned top = field(10, 6) % bits_;
    const bool is_signed = field(29, 2) == 0;
    const unsigned down = top >= rotation ? rotation : 0;
    const unsigned up = top >= rotation ? 0 : bits_ - rotation;
    Input value = or_zero(5);
    if (top + 1 + up < bits_)
      value = is_signed                                  ? compute(sign_extend, top + 1, value)
              : top >= 7 && std::has_single_bit(top + 1) ? compute(copy, top + 1, value)
                                                         : compute(bit_and, bits_, value, constant(low_mask(top + 1)));
    value = shifted(shifted(value, is_signed ? 2 : 1, down), 0, up);
    if (has(29))
      write_field(low_mask(top + 1 - down) << up, value);
    else
      write(or_zero(0), value);
  }

  void lift_with_immediate() {
    if (is(near_address) || is(page_address)) {
      const std::uint64_t distance = address_distance(word_);
      bits_ = 64;
      write(or_zero(0), constant(has(31) ? ((address_.value >> 12) + distance) << 12 : address_.value + distance));
    } else if (is(add_immediate)) {
      lift_sum(has(29) ? or_zero(0) : or_stack(0), or_stack(5), constant(field(10, 12) << (12 * field(22, 1))));
    } else if (field(23, 3) == 4) {
      lift_logic(field(29, 2) == 3 ? or_zero(0) : or_stack(0), logical_immediate());
    } else if (field(23, 3) == 5) {
      lift_wide_move();
    } else if (field(23, 3) == 6) {
      lift_bitfield_move();
    } else if (field(23, 3) == 7) {
      write(or_zero(0), extract(bits_, or_zero(5), or_zero(16), field(10, 6) % bits_));
    } else {
      write_unknown(or_stack(0), or_stack(5));
    }
  }

  void lift_conditional_compare() {
    const unsigned otherwise = (has(3) ? negative_flag : 0U) | (has(2) ? zero_flag : 0U) | (has(1) ? 0U : below_flag) |
                               (has(0) ? overflow_flag : 0U);
    const Input compared = flags_of(or_zero(5), has(11) ? constant(field(16)) : or_zero(16));
    set(flags, select, 64, compared, constant(otherwise), condition_holds(12));
  }

  void lift_conditional_select() {
    Input other = or_zero(16);
    if (other.is_constant())
      other = constant(std::int64_t{field(10, 1)} - field(30, 1));
    else if (has(30))
      other = has(10) ? compute(subtract, bits_, constant(0), other) : compute(bit_xor, bits_, other, constant(-1));
    else if (has(10))
      other = compute(add, bits_, other, constant(1));
    write(or_zero(0), compute(select, bits_, or_zero(5), other, condition_holds(12)));
  }

  /// `madd` and `msub`, and those that widen their factors first.
  void lift_product() {
    const auto factor = [&](unsigned shift) {
      return has(21) ? compute(has(23) ? copy : sign_extend, 32, or_zero(shift)) : or_zero(shift);
    };
    const Input first = factor(5);
    const Input product = update(multiply, bits_, first, factor(16));
    write(or_zero(0), or_zero(10).is_constant() && !has(15)
                          ? product
                          : compute(has(15) ? subtract : add, bits_, or_zero(10), product));
  }

  void lift_with_registers() {
    if (is(logic_register)) {
      const Input b = shifted(or_zero(16), field(22, 2), field(10, 6));
      lift_logic(or_zero(0), has(21) ? update(bit_xor, bits_, b, constant(-1)) : b);
    } else if (is(add_register) && has(21)) {
      lift_sum(has(29) ? or_zero(0) : or_stack(0), or_stack(5), extended(field(10, 3)));
    } else if (is(add_register)) {
      lift_sum(or_zero(0), or_zero(5), shifted(or_zero(16), field(22, 2), field(10, 6)));
    } else if (is(conditional_compare)) {
      lift_conditional_compare();
    } else if (is(conditional_select)) {
      lift_conditional_select();
    } else if (is(multiply_add)) {
      lift_product();
    } else if (is(unsigned_division)) {
      write(or_zero(0), compute(divide, bits_, or_zero(5), or_zero(16)));
    } else if (is(shift_by_register) && field(10, 2) != 3) {
      const Opcode opcode = std::array{shift_left, shift_right, shift_right_signed}.at(field(10, 2));
      write(or_zero(0), compute(opcode, bits_, or_zero(5), compute(bit_and, 8, or_zero(16), constant(bits_ - 1))));
    } else if (is({0x1fe0fc00, 0x1a000000})) {  // adc, sbc
      const Opcode opcode = has(30) ? subtract : add;
      const Input carry = holds(has(30) ? FlagCondition::below : FlagCondition::not_below);
      if (has(29)) write_unknown(flags, or_zero(5), or_zero(16), carry);
      write(or_zero(0), update(opcode, bits_, compute(opcode, bits_, or_zero(5), or_zero(16)), carry));
    } else {
      const bool has_one_source = is({0x5fe00000, 0x5ac00000});
      if (has(29)) write_unknown(flags, or_zero(5), flags);
      write_unknown(or_zero(0), or_zero(5), has_one_source ? Input{} : or_zero(16));
    }
  }

  void lift_branch_or_system() {
    const FlagCondition zero_test = has(24) ? FlagCondition::not_equal : FlagCondition::equal;
    if (is(branch_conditional)) {
      branch_if(condition_holds(0));
    } else if (is(compare_and_branch)) {
      branch_if(holds(zero_test, compute(compare, bits_, or_zero(0), constant(0))));
    } else if (is(test_and_branch)) {
      const Input bit = compute(bit_and, bits_, or_zero(0), constant(std::uint64_t{1} << (bits_ - 32 + field(19))));
      branch_if(holds(zero_test, update(compare, bits_, bit, constant(0))));
    } else if (is({0xfedf0000, 0xd61f0000})) {  // br and blr, which may authenticate
      set({}, jump, 64, has(11) ? compute(unknown, 64, or_zero(5)) : or_zero(5));
    } else if (is({0xffffffe0, 0xd5384100})) {  // mrs from sp_el0
      write(or_zero(0), compute(current_task, 64));
    } else if (is({0xffe00000, 0xd5200000})) {  // mrs, sysl
      write_unknown(or_zero(0));
    } else if (is({0xffffffe0, 0xd51b4200}) || is({0xffffff9f, 0xd500401f})) {  // msr to nzcv, cfinv
      write_unknown(flags, or_zero(0), flags);
    } else if (is({0xffffff1f, 0xd503231f}) || word_ == 0xd50320ff) {  // paciasp and its kin, xpaclri
      write_unknown(in(30), in(30));
    } else if (is({0xffffff3f, 0xd503211f})) {  // pacia1716 and its kin
      write_unknown(in(17), in(17), in(16));
    }
  }

  /// Only what leaves the vector registers counts.
  void lift_vector() {
    const bool converts = is({0x5f20fc00, 0x1e200000}) || is({0x5f200000, 0x1e000000});
    if (converts ? field(17, 2) != 1 && field(16, 3) != 7 : is({0xbfe0ec00, 0x0e002c00}))  // fcvt, fmov; smov, umov
      write_unknown(or_zero(0));
    if (is({0x5f203c00, 0x1e202000}) || is({0x5f200c00, 0x1e200400}) || is({0xfffffc00, 0x1e7e0000}))
      write_unknown(flags);              // fcmp, fccmp, fjcvtzs
    if (is({0x1e000000, 0x04000000})) {  // SVE counts into general registers, and its predicates set the flags.
      if (is({0xff20c000, 0x0420c000}) || is({0xff20f000, 0x04205000}) || is({0xff38c000, 0x25208000}))
        write_unknown(or_stack(0), or_stack(0));
      if (has(29)) write_unknown(flags);
    }
  }

  bool is_vector() const { return has(26); }
  /// An exclusive store may fail, and leave the old value.
  Input stored(unsigned shift) {
    if (is_vector()) return compute(unknown, 64);
    return is(exclusive_access) ? compute(unknown, 64, or_zero(shift)) : or_zero(shift);
  }

  /// `signed_to` is the size that the sign is extended to, or 0.
  void write_loaded(unsigned shift, Input value, unsigned bits, unsigned signed_to) {
    if (is_vector() || or_zero(shift).is_constant()) return;
    assign(or_zero(shift), signed_to == 0 ? 64 : signed_to, signed_to == 0 ? value : update(sign_extend, bits, value));
  }

  /// `mode` is 1 where the base moves after the access, and 3 where it does before.
  Address indexed(std::int64_t distance, unsigned mode) const { return {or_stack(5), mode == 1 ? 0 : distance}; }
  void write_back(std::int64_t distance, unsigned mode) {
    if (mode % 2 == 1) set(or_stack(5), add, 64, or_stack(5), constant(distance));
  }

  unsigned single_bits() const { return is_vector() && has(23) ? 128 : 8U << field(30, 2); }

  void lift_single(const Address& address) {
    const unsigned bits = single_bits();
    const unsigned kind = field(22, is_vector() ? 1 : 2);
    if (kind == 0)
      store_to(address, bits, stored(0));
    else if (kind == 1 || bits < 64)  // The rest is prfm.
      write_loaded(0, load_from(address, bits), bits, kind == 1 ? 0 : kind == 2 ? 64 : 32);
  }

  void lift_pair(const Address& address, unsigned bits, bool is_signed) {
    const Address second{address.base, address.displacement + bits / 8};
    if (!has(22)) {
      store_to(address, bits, stored(0));
      store_to(second, bits, stored(10));
      return;
    }
    const Input low = load_from(address, bits);
    const bool keeps_base = or_zero(0) != address.base;
    if (keeps_base) write_loaded(0, low, bits, is_signed ? 64 : 0);
    write_loaded(10, load_from(second, bits), bits, is_signed ? 64 : 0);
    if (!keeps_base) write_loaded(0, low, bits, is_signed ? 64 : 0);
  }

  /// `ldxr`, `stlr`, `cas` and their kin.
  void lift_ordered() {
    const Address address{or_stack(5)};
    const unsigned bits = 8U << field(30, 2);
    if (has(21) && has(23)) {
      const Input old = load_from(address, bits);
      const Input is_equal = holds(FlagCondition::equal, compute(compare, bits, old, or_zero(16)));
      store_to(address, bits, compute(select, bits, or_zero(0), old, is_equal));
      write_loaded(16, old, bits, 0);
    } else if (has(21) && !has(31)) {  // casp
      const Input old = update(unknown, 64, load_from(address, 8 * bits));
      store_to(address, 8 * bits, old);
      write_unknown(or_zero(16), old);
      if (field(16) + 1 < zero_or_stack) write_unknown(in(field(16) + 1), old);
    } else {
      if (has(21))
        lift_pair(address, bits, false);
      else if (has(22))
        write_loaded(0, load_from(address, bits), bits, 0);
      else
        store_to(address, bits, stored(0));
      if (field(22, 2) == 0) write_unknown(or_zero(16));  // Whether the exclusive store has failed.
    }
  }

  /// `ldadd` and its kin, `swp` and `ldapr`.
  void lift_atomic() {
    const unsigned bits = 8U << field(30, 2);
    const unsigned kind = field(12, 4);
    const Input old = load_from({or_stack(5)}, bits);
    const Input operand = kind == 1 ? compute(bit_xor, bits, or_zero(16), constant(-1)) : or_zero(16);
    const Opcode opcode = kind < 4 ? std::array{add, bit_and, bit_xor, bit_or}.at(kind) : unknown;
    if (kind != 12) store_to({or_stack(5)}, bits, kind == 8 ? operand : compute(opcode, bits, old, operand));
    write_loaded(0, old, bits, 0);
  }

  void lift_access() {
    if (is(access_with_offset)) {
      lift_single({or_stack(5), std::int64_t{field(10, 12)} * single_bits() / 8});
    } else if (is(access_unscaled) || is(access_unscaled_ordered)) {
      lift_single(indexed(signed_field(12, 9), field(10, 2)));
      write_back(signed_field(12, 9), field(10, 2));
    } else if (is(access_by_register)) {
      const Input index = extended(has(12) ? static_cast<unsigned>(std::countr_zero(single_bits() / 8)) : 0);
      lift_single({compute(add, 64, or_stack(5), index)});
    } else if (is(access_pair)) {
      const unsigned bits = 32U << (is_vector() ? field(30, 2) % 3 : field(31, 1));
      const std::int64_t distance = signed_field(15, 7) * bits / 8;
      lift_pair(indexed(distance, field(23, 2)), bits, has(30));
      write_back(distance, field(23, 2));
    } else if (is(access_ordered)) {
      lift_ordered();
    } else if (is(atomic_operation)) {
      lift_atomic();
    } else if (is(load_literal)) {
      const unsigned bits = is_vector() ? 32U << field(30, 2) : 32U << field(30, 1);
      const Input place = constant(address_.value + static_cast<std::uint64_t>(signed_field(5, 19) * 4));
      if (field(30, 2) != 3) write_loaded(0, load_from({place}, bits), bits, has(31) ? 64 : 0);
    } else if (is({0xbe000000, 0x0c000000})) {  // ld1, st1 and their kin
      const Address address{.base = or_stack(5), .count = compute(unknown, 64)};
      if (has(22))
        load_from(address, 8);
      else
        store_to(address, 8, address.count);
      if (has(23)) write_unknown(or_stack(5), or_stack(5), or_zero(16));
    } else {  // Copies and fills of memory, tags, and loads that authenticate.
      const Input mixed = compute(unknown, 64, or_zero(0), or_stack(5), or_zero(16));
      if (is(copy_or_set_memory)) store_to({.base = or_zero(0), .count = or_zero(5)}, 8, mixed);
      for (const Input to : {or_zero(0), or_stack(5), or_zero(16), flags}) write_unknown(to, mixed);
    }
  }

  std::uint32_t word_;
  LinkAddress address_;
  unsigned bits_;
};

}  // namespace

MicroOperations lift_arm64(Bytes code, LinkAddress address) { return Arm64Lifter(Cursor(code).u32(), address).take(); }

}  // namespace probeline
