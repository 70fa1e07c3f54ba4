// The C parser, on functions that are written in their tests.
#include "c/source_graph.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <deque>

#include "base/text.h"
#include "c/expressions.h"

namespace probeline {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// The tokens refer to the text, so that is kept.
std::vector<Token> tokens_of(std::string_view text, std::uint32_t line_with_code = 0) {
  static std::deque<std::string> texts;
  return tokens_of_function(split_lines(texts.emplace_back(text)), 1, [&](std::uint32_t after, std::uint32_t before) {
    return after < line_with_code && line_with_code < before;
  });
}

/// `LINE>LINE` for each edge, with 0 for the caller.
std::string edges_of(const SourceGraph& graph) {
  std::vector<std::string> edges;
  for (std::uint32_t index = SourceGraph::header; index < graph.size(); ++index) {
    for (const std::uint32_t next : graph[index].next)
      edges.push_back(fmt::format("{}>{}", graph[index].line, graph[next].line));
  }
  return join(edges, " ");
}

SourceGraph parse(std::string_view text) { return SourceGraph::parse(tokens_of(text)).value(); }

TEST(SourceGraph, FollowsTestsLoopsAndJumps) {
  EXPECT_EQ(edges_of(parse(
                "int f(int a) {\n while (a)\n  if (g())\n   goto out;\n  else\n   break;\n a++;\nout:\n return a;\n}")),
            "1>2 2>3 2>7 3>4 3>6 4>8 6>7 7>8 8>9 9>0");
}

TEST(SourceGraph, ACaseFallsThrough) {
  EXPECT_EQ(edges_of(parse("void f(int a) {\n switch (a) {\n case 1:\n  g();\n case 2:\n  return;\n }\n}")),
            "1>2 2>3 2>5 2>8 3>4 4>5 5>6 6>0 8>0");
}

TEST(SourceGraph, StringsAndCommentsHideTheirText) {
  EXPECT_EQ(edges_of(parse("void f() {\r\n g(\"}; if (\\\"\", '}'); /* return;\r\n } */\r\n h(); // goto x;\r\n}\r\n")),
            "1>2 2>4 4>5 5>0");
}

TEST(SourceGraph, AMacroBeforeAStatementIsALoop) {
  EXPECT_EQ(edges_of(parse("void f() {\n for_each(p, list)\n  g(p);\n}")), "1>2 2>3 2>4 3>2 4>0");
}

TEST(SourceGraph, AJumpInAStatementExpressionOrInAMacrosArgumentMayBeTaken) {
  EXPECT_EQ(
      edges_of(parse("int f() {\n x = ({ if (a) return 1; 2; });\n CHECK(b, goto out);\n g();\nout:\n return 0;\n}")),
      "1>2 2>0 2>3 3>4 3>5 4>5 5>6 6>0");
}

TEST(SourceGraph, TakesTheArmOfAnIfThatHasCode) {
  constexpr std::string_view text = "int f() {\n#if A\n return 1;\n#else\n return 2;\n#endif\n}";
  EXPECT_EQ(edges_of(SourceGraph::parse(tokens_of(text, 3)).value()), "1>3 3>0");
  EXPECT_EQ(edges_of(SourceGraph::parse(tokens_of(text, 5)).value()), "1>5 5>0");
}

TEST(SourceGraph, RefusesWhatIsNoFunction) {
  for (const char* text : {"int f();", "int f() { else; }", "int f() { if }", "int f() { for (;) {} }", "{"})
    EXPECT_FALSE(SourceGraph::parse(tokens_of(text))) << text;
}

TEST(Statement, KnowsWhatItAssigns) {
  const SourceGraph graph = parse("void f() {\n p->a[i] = b == c;\n d += e++;\n g(h <= 1);\n}");
  EXPECT_THAT(graph[2].assigned(), ElementsAre("p"));
  EXPECT_THAT(graph[3].assigned(), ElementsAre("d", "e"));
  EXPECT_THAT(graph[4].assigned(), IsEmpty());
}

TEST(Statement, KnowsWhatItCallsAndWhoseAddressItTakes) {
  const SourceGraph graph = parse("void f() { int n = p->read((long)&a, &(b.c), d & e, ({ g(sizeof(h)); })); }");
  EXPECT_THAT(graph[2].callees(), ElementsAre("read", "g"));
  EXPECT_THAT(graph[2].assigned(), ElementsAre("n"));
  EXPECT_TRUE(graph[2].takes_address_of("a") && graph[2].takes_address_of("b"));
  EXPECT_FALSE(graph[2].takes_address_of("d") || graph[2].takes_address_of("e"));
  EXPECT_TRUE(parse("void f() { g((word)&a); }")[2].takes_address_of("a"));
}

TEST(Statement, KnowsWhatEnclosesIt) {
  const SourceGraph graph = parse(
      "void f() {\n if (a)\n  do\n   g();\n  while (b);\n else\n  switch (c) {\n  case 1:\n   each(p)\n    h();\n  "
      "}\n}");
  std::vector<std::string> parents;
  for (std::uint32_t index = 0; index < graph.size(); ++index) {
    if (graph[index].parent != none)
      parents.push_back(fmt::format("{}:{}", graph[index].line, graph[graph[index].parent].line));
  }
  EXPECT_EQ(join(parents, " "), "3:2 4:5 5:2 7:2 8:7 9:7 10:9");
}

TEST(Expression, NamesTheObjectsThatItReads) {
  const SourceGraph graph = parse("void f() { if (*p->max < a[2] * n + g(q.r) && b[i]); }");
  EXPECT_THAT(objects_in(graph[2].tokens), ElementsAre("*p->max", "a[2]", "n", "q.r", "i"));
}

}  // namespace
}  // namespace probeline
