// What the lifters of both processors share.
#pragma once

#include <utility>

#include "arch/operations.h"

namespace probeline {

/// Collects the operations of one instruction. Each method returns where its result is.
class Lifter {
 public:
  MicroOperations take() { return std::move(operations_); }

 protected:
  template <typename Number>
  static Input constant(Number number) {
    return {no_location, static_cast<std::int64_t>(number)};
  }
  static Input in(unsigned location) { return {static_cast<Location>(location)}; }
  static constexpr Input flags{flags_location};

  Input temporary() { return {next_temporary_++}; }
  MicroOperation& last() { return operations_.back(); }

  /// With a constant as `to`, the operation has no result.
  Input set(Input to, Opcode opcode, unsigned bits, Input a = {}, Input b = {}, Input c = {}) {
    if (operations_.empty()) operations_.reserve(3);  // Most instructions have no more.
    operations_.push_back({opcode, static_cast<std::uint8_t>(bits), to.location, FlagCondition::other, false, a, b, c});
    return to;
  }
  Input compute(Opcode opcode, unsigned bits, Input a = {}, Input b = {}, Input c = {}) {
    return set(temporary(), opcode, bits, a, b, c);
  }
  /// As `compute`, but a temporary `a` is used up and holds the result.
  Input update(Opcode opcode, unsigned bits, Input a, Input b = {}) {
    return set(is_temporary(a) ? a : temporary(), opcode, bits, a, b);
  }
  /// A temporary that the last operation made is used up: that operation writes to `to` instead.
  Input assign(Input to, unsigned bits, Input value) {
    const bool is_fresh = is_temporary(value) && last().to == value.location;
    if (!is_fresh ||
        (bits < 64 && (last().bits > bits || last().opcode == Opcode::sign_extend || last().opcode == Opcode::insert)))
      return set(to, Opcode::copy, bits, value);
    last().to = to.location;
    return to;
  }

  Input holds(FlagCondition condition, Input tested = flags) {
    const Input truth = compute(Opcode::condition, 64, tested);
    last().condition = condition;
    return truth;
  }
  void branch_if(Input truth) { set({}, Opcode::branch, 64, truth); }

  /// The `bits` from `count` upward of the number that has `high` above `low`.
  Input extract(unsigned bits, Input high, Input low, unsigned count) {
    if (count == 0) return low;
    const Input upper = compute(Opcode::shift_left, bits, high, constant(bits - count));
    return update(Opcode::bit_or, bits, upper, compute(Opcode::shift_right, bits, low, constant(count)));
  }

  struct Address {
    Input base;
    std::int64_t displacement = 0;
    bool is_per_cpu = false;
    Input count;  ///< See MicroOperations.
  };
  Input load_from(const Address& address, unsigned bits) {
    return access(temporary(), Opcode::load, address, bits, {});
  }
  void store_to(const Address& address, unsigned bits, Input value) { access({}, Opcode::store, address, bits, value); }

 private:
  static bool is_temporary(Input input) { return !input.is_constant() && input.location >= first_temporary; }

  Input access(Input to, Opcode opcode, const Address& address, unsigned bits, Input value) {
    constexpr unsigned widest = 128;
    set(to, opcode, bits > widest ? widest : bits, address.base, value,
        bits > widest ? constant((bits + widest - 1) / widest) : address.count);
    last().displacement = address.displacement;
    last().is_per_cpu = address.is_per_cpu;
    return to;
  }

  MicroOperations operations_;
  Location next_temporary_ = first_temporary;
};

}  // namespace probeline
