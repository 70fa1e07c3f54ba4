// From a condition or a cast, through its BPF program, to the answer.
#include <gtest/gtest.h>

#include "support/bpf_interpreter.h"
#include "trace/conditions.h"
#include "trace/tally.h"

namespace probeline {
namespace {

class Readings : public testing::Test {
 protected:
  void SetUp() override {
    machine_.set_register(1, 0xffffffea);
    machine_.set_register(2, 0x1000);
    machine_.memory[0x1000] = std::string("a\"b\n") + '\0';
    machine_.comm = "dd";
  }

  static Result<Reading> variable(const Argument& argument) {
    if (argument.expression == "error") return plan_cast(read_register(1), "s32");
    if (argument.expression == "word") return plan_cast(read_register(1), "u64");
    if (argument.expression == "name") return plan_cast(read_register(2), "string");
    if (argument.expression == "wild") return plan_cast(load(read_register(3), 8), "u64");
    return fail(ErrorKind::not_found, "no such variable");
  }

  bool holds(std::string_view condition) {
    bpf::SiteProgram program(false);
    const bpf::Label done = program.label();
    program.store_number(bpf::record, 0, 0);
    EXPECT_TRUE(emit_condition(program, parse_condition(condition).value(), variable, done));
    program.store_number(bpf::record, 0, 1);
    program.place(done);
    program.leave();
    machine_.run(program);
    return machine_.recorded_word() == 1;
  }

  std::string shown(const std::string& name) {
    bpf::SiteProgram program(false);
    Reading reading = variable({.expression = name}).value();
    std::uint32_t size = 0;
    lay_out(reading, program, size);
    emit_reading(program, reading);
    program.leave();
    machine_.run(program);
    return decode_value(reading, machine_.record).text;
  }

  BpfInterpreter machine_;
};

TEST_F(Readings, NumbersCompareByTheirType) {
  EXPECT_TRUE(holds("error == -EINVAL"));
  EXPECT_TRUE(holds("error < 0 && word > 0"));
  EXPECT_FALSE(holds("word == -22"));
  EXPECT_TRUE(holds("!(error > 0) || word == 1"));
}

TEST_F(Readings, StringsMatchWhole) {
  EXPECT_TRUE(holds("comm == \"dd\""));
  EXPECT_FALSE(holds("comm == \"d\""));
  EXPECT_TRUE(holds("name != \"a\""));
}

TEST_F(Readings, UnreadableMemoryIsNeitherEqualNorUnequal) {
  EXPECT_FALSE(holds("wild == 0"));
  EXPECT_FALSE(holds("wild != 0"));
}

TEST_F(Readings, ValuesAreShownAsInC) {
  EXPECT_EQ(shown("error"), "-22");
  EXPECT_EQ(shown("word"), "4294967274");
  EXPECT_EQ(shown("name"), R"("a\"b\n")");
  EXPECT_EQ(shown("wild"), "<fault>");
}

TEST(Tally, BucketsGoByPowersOfTwoAndLeaveTextOut) {
  const Grouping grouping{.measure = "n"};
  Tally tally(grouping);
  tally.add({.arguments = {{"n", Value::Kind::unsigned_integer, "3", 3}}}, 2);
  tally.add({.arguments = {{"n", Value::Kind::unsigned_integer, "8", 8}}}, 1);
  tally.add({.arguments = {{"n", Value::Kind::string, "0x10"}}}, 5);
  const HitCounts counts = tally.finish({});
  std::string buckets;
  for (const auto& [low, high, count] : counts.groups.at(0).histogram)
    buckets += fmt::format("{}-{}:{} ", low, high, count);
  EXPECT_EQ(buckets, "2-3:2 4-7:0 8-15:1 ");
  EXPECT_EQ(counts.unmeasured, 5U);
}

}  // namespace
}  // namespace probeline
