#include <array>

#include "arch/arch.h"
#include "arch/arm64_encoding.h"
#include "base/cursor.h"

namespace probeline {
namespace {

Operand number(std::int64_t value) { return {Operand::Kind::constant, 0, value}; }

FlagTest condition_of(unsigned code) {
  using enum FlagTest;
  constexpr std::array tests{equal, not_equal, not_below, below, negative, not_negative, other, not_other,
                             above, not_above, not_less,  less,  greater,  not_greater,  other, other};
  return tests.at(code);
}

Effect memory_effect(Arm64Word word) {
  const bool is_load = word.field(22, word.is(access_pair) ? 1 : 2) != 0;
  Effect effect{.reads = 1U << word.field(5) | (word.is(load_by_register) ? word.bit(16) : 0)};
  if (word.field(26, 1) != 0) return effect;  // Vector registers.
  if (is_load ||
      !(word.is(access_with_offset) || word.is(access_pair) || word.is(access_indexed) || word.is(load_by_register)))
    effect.writes = word.bit(0) | (word.is(access_pair) ? word.bit(10) : 0);
  if (word.is(access_indexed) || (word.is(access_pair) && word.field(23, 1) != 0)) effect.writes |= 1U << word.field(5);
  if (!word.is(access_with_offset)) return effect;
  const Operand memory{Operand::Kind::memory, word.field(5), word.field(10, 12) << word.field(30, 2)};
  effect.kind = Effect::Kind::move;
  std::tie(effect.to, effect.a) = is_load ? std::pair(word.operand(0), memory) : std::pair(memory, word.operand(0));
  effect.bits = 8U << word.field(30, 2);
  effect.extends_sign = word.field(23, 1) != 0;
  return effect;
}

Effect data_effect(Arm64Word word) {
  const bool has_second = word.is(data_register) && !(word.is(conditional_compare) && word.field(11, 1) != 0);
  Effect effect{.to = word.operand(0),
                .bits = word.field(31, 1) != 0 ? 64U : 32U,
                .reads = word.bit(5) | (has_second ? word.bit(16) : 0),
                .writes = word.bit(0)};
  const auto make = [&](Effect::Kind kind, Operand a, Operand b = {}) {
    std::tie(effect.kind, effect.a, effect.b) = std::tuple(kind, a, b);
  };
  const bool is_add = word.is(add_immediate) || word.is(add_register);
  effect.sets_flags = (is_add && word.field(29, 1) != 0) ||
                      ((word.is(logic_immediate) || word.is(logic_register)) && word.field(29, 2) == 3);
  if (is_add && !effect.sets_flags && word.field(0) == zero_or_stack) effect.writes = 1U << zero_or_stack;
  if (word.is(near_address) || word.is(page_address) || word.is(move_wide)) effect.reads = 0;
  if (word.is(move_wide)) {
    const std::uint64_t value = std::uint64_t{word.field(5, 16)} << (16 * word.field(21, 2));
    make(Effect::Kind::move, number(static_cast<std::int64_t>(word.field(30, 1) != 0 ? value : ~value)));
  } else if (word.is(move_register) || word.is(extend_word)) {
    make(Effect::Kind::move, word.operand(word.is(extend_word) ? 5 : 16));
    if (word.is(extend_word)) std::tie(effect.bits, effect.extends_sign) = std::pair(32U, true);
  } else if (word.is(add_immediate) && effect.sets_flags && effect.writes == 0) {
    const std::int64_t value = std::int64_t{word.field(10, 12)} << (12 * word.field(22, 1));
    make(Effect::Kind::compare, word.operand(5), number(word.field(30, 1) != 0 ? value : -value));
  } else if (word.is(conditional_compare)) {
    effect.sets_flags = effect.reads_flags = true;
    std::tie(effect.to, effect.writes) = std::pair(Operand{}, 0U);
  } else if (word.is(conditional_select)) {
    effect.reads_flags = true;
    effect.condition = condition_of(word.field(12, 4));
    if (word.field(30, 1) == 0 && word.field(10, 1) == 0) make(Effect::Kind::select, word.operand(5), word.operand(16));
  }
  return effect;
}

}  // namespace

Effect arm64_effect(Bytes code) {
  const Arm64Word word(Cursor(code).u32());
  const FlagTest zero_test = word.field(24, 1) != 0 ? FlagTest::not_equal : FlagTest::equal;
  if (word.is(branch_conditional)) return {.condition = condition_of(word.field(0, 4)), .reads_flags = true};
  if (word.is(compare_and_branch))
    return {.kind = Effect::Kind::compare,
            .a = word.operand(0),
            .b = number(0),
            .bits = 32U << word.field(31, 1),
            .condition = zero_test,
            .reads = word.bit(0)};
  if (word.is(test_and_branch)) {
    const auto mask = static_cast<std::int64_t>(std::uint64_t{1} << (word.field(31, 1) * 32 + word.field(19)));
    return {.kind = Effect::Kind::test,
            .a = word.operand(0),
            .b = number(mask),
            .condition = zero_test,
            .reads = word.bit(0)};
  }
  if (word.is(jump_or_call_by_register)) return {.reads = word.bit(5), .target_register = word.field(5)};
  if (word.is(load_or_store)) return memory_effect(word);
  if (word.is(data_immediate) || word.is(data_register)) return data_effect(word);
  return {.writes = word.is(read_system_register) ? word.bit(0) : 0};
}

}  // namespace probeline
