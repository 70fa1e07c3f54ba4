#include "spec/spec.h"

#include "base/text.h"
#include "support/property.h"

namespace probeline {
namespace {

using Kind = Place::Kind;

void expect_place(std::string_view text, const Place& place) {
  const auto spec = parse_spec(text);
  EXPECT_TRUE(spec && spec->place == place) << text << (spec ? "" : ": " + spec.error().message);
}

Result<Spec> parse_for_tracefs(std::string_view text) { return parse_spec(text); }

template <class T>
void expect_refused(Result<T> (*parse)(std::string_view), std::string_view text, std::string_view reason) {
  const auto parsed = parse(text);
  ASSERT_FALSE(parsed) << text;
  EXPECT_EQ(parsed.error().code, EINVAL);
  EXPECT_TRUE(parsed.error().message.starts_with("Semantic error :") && contains(parsed.error().message, reason))
      << text << ": " << parsed.error().message;
}

TEST(Spec, Entries) {
  expect_place("f", {.function = "f"});
  expect_place("f:0", {.function = "f"});
  expect_place("f+0", {.function = "f"});
  expect_place("f.isra.0", {.function = "f.isra.0"});
  expect_place("f@@V2", {.function = "f@@V2"});
  expect_place("f\\@V1", {.function = "f@V1"});
  expect_place("tcp_*%return", {.function = "tcp_*", .is_return = true});
  expect_place("f%return@a.c", {.function = "f", .file = "a.c", .is_return = true});
  expect_place("f@a.c%return", {.function = "f", .file = "a.c", .is_return = true});
}

TEST(Spec, Lines) {
  expect_place("f:3", {.kind = Kind::line, .function = "f", .number = 3});
  expect_place("f:+0", {.kind = Kind::line, .function = "f"});
  expect_place("f:010", {.kind = Kind::line, .function = "f", .number = 8});
  expect_place("sdt_read:3", {.kind = Kind::line, .function = "sdt_read", .number = 3});
  expect_place("n::W::f:+3@a.cc", {.kind = Kind::line, .function = "n::W::f", .file = "a.cc", .number = 3});
  expect_place("fs/open.c:12", {.kind = Kind::line, .file = "fs/open.c", .number = 12});
  expect_place("@Makefile:12", {.kind = Kind::line, .file = "Makefile", .number = 12});
  expect_place("f;a=b+1*", {.kind = Kind::pattern, .function = "f", .pattern = "a=b+1*"});
  expect_place("a.c;x%y", {.kind = Kind::pattern, .file = "a.c", .pattern = "x%y"});
}

TEST(Spec, OffsetsAddressesAndMarkers) {
  expect_place("f.cold+0x44", {.kind = Kind::offset, .function = "f.cold", .number = 0x44});
  expect_place("? f+0x10/0x80 [tun]",
               {.kind = Kind::offset, .function = "f", .module = "tun", .number = 16, .size = 128});
  expect_place("0xffffffff81000000", {.kind = Kind::address, .number = 0xffffffff81000000});
  expect_place("%start", {.kind = Kind::marker, .function = "start", .provider = "*"});
  expect_place("sdt_libc:setjmp", {.kind = Kind::marker, .function = "setjmp", .provider = "libc"});
}

TEST(Spec, NamesAndArguments) {
  const Spec spec = parse_spec(" mine:read=vfs_read:6  n=file->f_pos:u32 %di $vars ").value();
  EXPECT_EQ(spec.group + " " + spec.event + " " + spec.place_text, "mine read vfs_read:6");
  ASSERT_EQ(spec.arguments.size(), 3U);
  const Argument& first = spec.arguments[0];
  EXPECT_EQ(join({first.name, first.expression, first.variable, first.type}, " "), "n file->f_pos file u32");
  EXPECT_EQ(spec.arguments[1].kind, Argument::Kind::raw);
  EXPECT_EQ(spec.arguments[2].kind, Argument::Kind::variables);
}

TEST(Spec, Refusals) {
  for (const auto& [text, reason] : std::initializer_list<std::pair<std::string_view, std::string_view>>{
           {"", "empty"},
           {"f:3x", "non-digit"},
           {"f:-1", "non-digit"},
           {"f:4294967297", "too large"},
           {"f+99999999999999999999", "offset"},
           {"f:1:2", "two line numbers"},
           {"f:1+4", "Offset can't be used with line number"},
           {"f:1%return", "return probe"},
           {"f%enter", "%enter"},
           {"f@a.c@b.c", "SRC@SRC"},
           {"@a.c", "requires line number"},
           {"1st=f", "naming rule"},
           {"0xg", "absolute address"},
           {"0x10 count", "raw arguments"},
           {"f%return count", "kretprobe"},
           {"f a[1x]", "neither a name nor a number"},
           {"f a->", "member"},
           {"f (*a", "')'"},
           {"f a:", "no type"}}) {
    expect_refused(parse_for_tracefs, text, reason);
  }
}

TEST(Spec, TakesAsManyArgumentsAsTheKernel) {
  const std::string most = "f " + join(std::vector<std::string>(128, "%di"), " ");
  EXPECT_TRUE(parse_spec(most));
  expect_refused(parse_for_tracefs, most + " %si", "Too many");
}

TEST(Spec, AQuotedPlaceReadsBackAsItself) {
  expect_property([] {
    constexpr std::string_view awkward = "ab.:;+@%= <>()\\\"'/";
    const Place place{.kind = Kind::line,
                      .function = "f" + any_text(awkward, 0, 6),
                      .file = "d" + any_text(awkward, 0, 6),
                      .number = any_number(0, INT32_MAX)};
    const std::string text =
        fmt::format("{}:+{}@{}", quote_function(place.function), place.number, quote_file(place.file));
    RC_LOG() << text;
    const auto spec = parse_spec(text + " %di");
    REQUIRE(spec && spec->place == place && spec->event.empty() && spec->arguments.size() == 1);
  });
}

TEST(Spec, AnyTextIsParsedOrRefused) {
  expect_property([] {
    const std::string text = any_text("f0x.:;+@%=/ []()*&->\\\"'$", 0, 12);
    const auto spec = parse_spec(text);
    REQUIRE(spec ? spec->text == trim(text) : spec.error().code == EINVAL);
  });
}

std::string in_prefix_form(const Syntax& syntax) {
  std::string text = syntax.kind == Syntax::Kind::number  ? std::to_string(syntax.number)
                     : syntax.kind == Syntax::Kind::index ? "[]"
                                                          : syntax.text;
  if (syntax.kind == Syntax::Kind::cast) text += std::string(syntax.number, '*');
  for (const Syntax& operand : syntax.operands) text += " " + in_prefix_form(operand);
  return syntax.operands.empty() ? text : "(" + text + ")";
}

TEST(Argument, GroupsAsCDoes) {
  for (const auto& [text, tree] : std::initializer_list<std::pair<const char*, const char*>>{
           {"*a->b[2]", "(* ([] (b a) 2))"},
           {"(*a).b", "(b (* a))"},
           {"a-1-b", "(- (- a 1) b)"},
           {"a|b&c<<1+d*2", "(| a (& b (<< c (+ 1 (* d 2)))))"},
           {"(a)-1", "(- a 1)"},
           {"(u32)-1", "(u32 (- 1))"},
           {"(const struct tcp_sock *)sk->x", "(struct tcp_sock* (x sk))"},
           {"container_of(p, struct s, a.b)->c", "(c (struct s p (b (a 0))))"},
           {"$retval->x", "(x $retval)"}}) {
    EXPECT_EQ(in_prefix_form(parse_argument(fmt::format("n={}:string@user", text)).value().syntax), tree);
  }
}

TEST(Argument, RefusesTheCThatAProbeCannotWorkOut) {
  for (const auto& [text, reason] :
       std::initializer_list<std::pair<const char*, const char*>>{{"(a)<b", "at '<b'"},
                                                                  {"a+!b", "at '!b'"},
                                                                  {"f(a,b)", "at 'f(a,b)'"},
                                                                  {"a++", "at 'a++'"},
                                                                  {"sizeof(a)", "at 'sizeof(a)'"},
                                                                  {"a/*p", "at '/*p'"},
                                                                  {"a//b", "at '//b'"},
                                                                  {"a)", "at ')'"},
                                                                  {"a[1", "lacks a ']'"},
                                                                  {"(a", "lacks a ')'"},
                                                                  {"a->", "lacks a member's name"},
                                                                  {"a+", "names no variable"},
                                                                  {"a+1x", "1x is neither"}}) {
    expect_refused(parse_argument, text, reason);
  }
}

TEST(Spec, ALiveOneHasTracepointsAndSpacesInsideArguments) {
  const Spec spec = parse_spec("skb:kfree_skb (struct a *) b container_of(p, struct s, m)->x c", Dialect::live).value();
  EXPECT_EQ(spec.place.kind, Kind::tracepoint);
  EXPECT_EQ(spec.arguments.size(), 3U);
  EXPECT_TRUE(parse_spec("f%return count", Dialect::live));
  EXPECT_EQ(parse_spec(R"(f a=\"[" b=%di)").value().arguments.size(), 2U);
  EXPECT_EQ(default_name(parse_argument("count>>12").value()), "count_expr");
  EXPECT_EQ(parse_spec("main.scale:+3").value().place.function, "main.scale");
}

TEST(LineRange, Forms) {
  const auto parts = [](std::string_view text) {
    const LineRange range = parse_line_range(text).value();
    return fmt::format("{}|{}|{}|{}", range.function, range.file, range.start,
                       range.end ? std::to_string(*range.end) : "");
  };
  EXPECT_EQ(parts("f"), "f||0|");
  EXPECT_EQ(parts("f:2-5"), "f||2|5");
  EXPECT_EQ(parts("f@a.c:2+3"), "f|a.c|2|4");
  EXPECT_EQ(parts("f:+2@a.c"), "f|a.c|2|");
  EXPECT_EQ(parts("fs/open.c:10+1"), "|fs/open.c|10|10");
  EXPECT_EQ(parse_line_range("f:+6..+8").value().end, 8U);
  EXPECT_EQ(parse_line_range("f:+6-+8").value().end, 8U);
  expect_refused(parse_line_range, "f:5-2", "smaller");
  expect_refused(parse_line_range, "f:5+0", "smaller");
  expect_refused(parse_line_range, "f;x", "lazy");
}

}  // namespace
}  // namespace probeline
