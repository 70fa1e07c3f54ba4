#include <gtest/gtest.h>

#include "bpf/site_program.h"
#include "support/bpf_interpreter.h"

namespace probeline::bpf {
namespace {

constexpr std::uint64_t fault = 0xfa017;

std::uint64_t evaluated(const Expression& expression, BpfInterpreter& machine) {
  SiteProgram program(false);
  const Label done = program.label();
  program.store_number(record, 0, fault);
  program.evaluate(expression, done);
  program.store(record, 0, r0);
  program.place(done);
  program.leave();
  machine.run(program);
  return machine.recorded_word();
}

TEST(Assembler, SlotsThatAreAliveDoNotOverlap) {
  Assembler program;
  const StackSlot first = program.reserve(12);
  EXPECT_EQ(first, -16);
  EXPECT_EQ(program.reserve(8), -24);
  EXPECT_EQ(program.reserve_for_good(8), -24);
  EXPECT_EQ(program.reserve(1), -32);
}

TEST(Assembler, MoreStackThanTheKernelGivesIsAnError) {
  Assembler program;
  program.reserve_for_good(512);
  program.leave();
  EXPECT_TRUE(program.finish());
  program.reserve_for_good(1);
  EXPECT_EQ(program.finish().error().kind, ErrorKind::too_large);
}

TEST(Assembler, LeavesOutWhatNothingReaches) {
  Assembler program;
  const Label end = program.label();
  program.jump(end);
  program.set(r1, 1);
  program.place(end);
  program.leave();
  EXPECT_EQ(program.finish()->size(), 3U);
}

TEST(SiteProgram, ComputesAsCDoes) {
  BpfInterpreter machine;
  machine.set_register(1, static_cast<std::uint64_t>(-20));
  machine.set_register(2, 6);
  const Expression a = read_register(1);
  const Expression b = read_register(2);
  EXPECT_EQ(evaluated(combine(Operation::subtract, b, combine(Operation::multiply, a, b)), machine), 126U);
  EXPECT_EQ(evaluated(combine(Operation::less, a, b), machine), 1U);
  EXPECT_EQ(evaluated(extract(a, 0, 8, false), machine), 236U);
  EXPECT_EQ(evaluated(extract(a, 1, 7, true), machine), static_cast<std::uint64_t>(-10));
  EXPECT_EQ(evaluated(plus(b, 0x123456789a), machine), 0x12345678a0U);
}

TEST(SiteProgram, LoadsOnlyTheBytesAskedForOrFaults) {
  BpfInterpreter machine;
  machine.memory[0xffff888000001000] = "\x01\x02\x03\x04\x05";
  machine.set_register(1, 0xffff888000001000);
  EXPECT_EQ(evaluated(load(plus(read_register(1), 1), 2), machine), 0x0302U);
  EXPECT_EQ(evaluated(load(plus(read_register(1), 64), 2), machine), fault);
}

}  // namespace
}  // namespace probeline::bpf
