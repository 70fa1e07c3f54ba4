// The names of events, and the filters that select them.
#include "base/text.h"
#include "spec/event_name.h"
#include "spec/filter.h"
#include "support/property.h"

namespace probeline {
namespace {

constexpr std::size_t kernels_limit = 63;

TEST(EventName, IsAnIdentifier) {
  EXPECT_EQ(event_name("f.isra.0", "_L3"), "f_L3");
  EXPECT_EQ(event_name("f@@V2"), "f");
  EXPECT_EQ(event_name("n::W<int>::f"), "n_W_int_f");
  EXPECT_EQ(program_group_name("/usr/lib/libc.so.6"), "probe_libc");
}

TEST(EventName, KeepsItsSuffixAtTheKernelsLimit) {
  const std::string name = event_name(std::string(70, 'a'), "__return");
  EXPECT_EQ(name, std::string(55, 'a') + "__return");
  EXPECT_EQ(numbered_event_name(name, 12), std::string(52, 'a') + "__return_12");
  EXPECT_EQ(numbered_event_name("f_L3", 1), "f_L3_1");
}

TEST(EventName, ALineEventLeadsBackToItsFunctionAndLine) {
  expect_property([] {
    const std::string function = any_text("aL_1:<.", 1, 90);
    const std::uint64_t line = any_number(0, 99999);
    std::string name = event_name(function, fmt::format("_L{}", line));
    if (any_flag()) name = numbered_event_name(name, static_cast<unsigned>(any_number(1, 200)));
    RC_LOG() << function << " as " << name;
    REQUIRE(is_identifier(name) && name.size() <= kernels_limit);
    const auto event = parse_line_event(name);
    REQUIRE(event && event->line_offset == line && event->names(function));
  });
}

TEST(EventName, OtherNamesSayNothingOfALine) {
  for (const char* name : {"f", "f_1", "f_L", "f_Lx", "f_L3x", "f_L99999999999"}) EXPECT_FALSE(parse_line_event(name));
  EXPECT_FALSE(parse_line_event("vfs_L3")->names("vfs_read"));
  EXPECT_FALSE(parse_line_event("read_L3")->names("vfs_read"));
}

bool passes(std::string_view filter, std::initializer_list<std::string_view> names) {
  return Filter::parse(filter).value().matches(names);
}

TEST(Filter, Globs) {
  EXPECT_TRUE(passes("vfs_* & !*write", {"vfs_read"}));
  EXPECT_FALSE(passes("vfs", {"vfs_read"}));
  EXPECT_TRUE(passes("[!a]?", {"bc"}));
  EXPECT_TRUE(passes("a\\|b", {"a|b"}));
}

TEST(Filter, ANegationHoldsForEveryNameOfAThing) {
  EXPECT_TRUE(passes("probe:*", {"foo", "probe:foo"}));
  EXPECT_FALSE(passes("!foo", {"foo", "probe:foo"}));
}

TEST(Filter, AnErrorSaysWhere) {
  for (const auto& [text, column] : {std::pair("", 1), {"a|", 3}, {"(a", 3}, {"a)", 2}, {"a&&b", 3}, {"a b", 3}}) {
    const auto filter = Filter::parse(text);
    EXPECT_TRUE(!filter && contains(filter.error().message, fmt::format("at {} of", column))) << text;
  }
}

TEST(Filter, DeepNestingIsAnErrorButALongListIsNot) {
  EXPECT_FALSE(Filter::parse(std::string(100000, '(')));
  EXPECT_FALSE(Filter::parse(std::string(100000, '!') + "a"));
  EXPECT_TRUE(passes(join(std::vector<std::string>(100000, "no"), "|") + "|yes", {"yes"}));
}

struct Formula {
  enum Binding { either, both, operand };
  std::string text;
  bool value;
  Binding binding;

  /// With parentheses only where precedence needs them.
  std::string inside(Binding outer) const { return binding < outer ? "(" + text + ")" : text; }
};

Formula any_formula(std::uint64_t depth) {
  const std::uint64_t form = depth == 0 ? 0 : any_number(0, 3);
  if (form == 0) return any_flag() ? Formula{"y*", true, Formula::operand} : Formula{"no", false, Formula::operand};
  const Formula left = any_formula(depth - 1);
  if (form == 1) return {"!" + left.inside(Formula::operand), !left.value, Formula::operand};
  const Formula right = any_formula(depth - 1);
  if (form == 2) return {left.text + " | " + right.text, left.value || right.value, Formula::either};
  return {left.inside(Formula::both) + "&" + right.inside(Formula::both), left.value && right.value, Formula::both};
}

TEST(Filter, FollowsBooleanLogic) {
  expect_property([] {
    const Formula formula = any_formula(4);
    RC_LOG() << formula.text;
    REQUIRE(passes(formula.text, {"yes"}) == formula.value);
  });
}

}  // namespace
}  // namespace probeline
