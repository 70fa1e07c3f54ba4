// `--if` conditions and `--returns` values.
#include "spec/condition.h"

#include <gtest/gtest.h>

#include "base/text.h"

namespace probeline {
namespace {

/// The tree, with each comparison as its left side.
std::string shape_of(const Condition& condition) {
  if (condition.kind == Condition::Kind::comparison) return condition.left.argument.text;
  std::vector<std::string> parts;
  for (const Condition& part : condition.parts) parts.push_back(shape_of(part));
  const char* name = condition.kind == Condition::Kind::all ? "all" : "any";
  return fmt::format("{}({})", condition.kind == Condition::Kind::negation ? "not" : name, join(parts, " "));
}

std::string shape_of(std::string_view text) { return shape_of(parse_condition(text).value()); }
Term right_of(std::string_view text) { return parse_condition(text).value().right; }

TEST(Condition, AndBindsTighterThanOr) {
  EXPECT_EQ(shape_of("a || b && c"), "any(a all(b c))");
  EXPECT_EQ(shape_of("a&&b||c"), "any(all(a b) c)");
  EXPECT_EQ(shape_of("(a || b) && !c"), "all(any(a b) not(c))");
  EXPECT_EQ(shape_of("!(a == 1 && b & 2)"), "not(all(a b))");
}

TEST(Condition, AnArrowIsNoComparison) {
  const Condition condition = parse_condition("file->f_pos>=4").value();
  EXPECT_EQ(condition.left.argument.text, "file->f_pos");
  EXPECT_EQ(parse_condition("*(u32 *)&sk->a == 1").value().left.argument.text, "*(u32 *)&sk->a");
  EXPECT_EQ(parse_condition("(a & 3) * 2 & 4").value().left.argument.text, "(a & 3) * 2");
  EXPECT_EQ(condition.relation, Relation::greater_or_equal);
  EXPECT_EQ(condition.right.number, 4U);
}

TEST(Condition, AValueAloneIsComparedWithZero) {
  const Condition condition = parse_condition("p").value();
  EXPECT_EQ(condition.relation, Relation::not_equal);
  EXPECT_EQ(condition.right.kind, Term::Kind::number);
  EXPECT_EQ(condition.right.number, 0U);
}

TEST(Condition, Constants) {
  EXPECT_EQ(right_of("a & 0x20").number, 32U);
  EXPECT_EQ(right_of("a == true").number, 1U);
  EXPECT_EQ(right_of("a != NULL").kind, Term::Kind::number);
  EXPECT_EQ(static_cast<std::int64_t>(right_of("a == -ENOENT").number), -2);
  EXPECT_EQ(right_of(R"(comm == "a && \"b\"\n")").string, "a && \"b\"\n");
}

TEST(Condition, AnUnfinishedOneIsRefused) {
  for (const char* text : {"", "a ==", "a &&", "(a", "a)", "a b", "a == 'b", "a | b", "a < b < c"})
    EXPECT_FALSE(parse_condition(text)) << text;
}

TEST(WantedReturn, AnErrnoNameIsNegativeWithItsSignOrWithout) {
  using Wanted = std::pair<Relation, std::int64_t>;
  for (const char* text : {"EINVAL", "-EINVAL", "-22", "== -22"})
    EXPECT_EQ(parse_wanted_return(text).value(), Wanted(Relation::equal, -22)) << text;
  EXPECT_EQ(parse_wanted_return("<0").value(), Wanted(Relation::less, 0));
  for (const char* text : {"", "<", "EWHAT"}) EXPECT_FALSE(parse_wanted_return(text)) << text;
}

}  // namespace
}  // namespace probeline
