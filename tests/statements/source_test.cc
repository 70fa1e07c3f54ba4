// What is concluded from a function's statements alone.
#include <gmock/gmock.h>

#include "statements/line_counts.h"

namespace probeline {
namespace {

using testing::ElementsAre;

SourceGraph parse(std::string_view text) { return SourceGraph::parse(tokens_of_text(text)).value(); }

TEST(Counts, TheFlowGivesWhatNoEdgeShows) {
  const SourceGraph graph = parse("int f(int a) {\n if (a)\n  return g();\n h();\n return 0;\n}");
  const auto exactly = Count::exactly;
  std::vector<Count> counts{exactly(5), exactly(5), {}, exactly(3), {}, {}};
  ASSERT_TRUE(solve_flow(graph, counts));
  EXPECT_THAT(counts, ElementsAre(exactly(5), exactly(5), exactly(5), exactly(3), exactly(2), exactly(2)));

  // One call did not end, so `h` may not have returned.
  counts = {{.at_least = 4}, exactly(5), {}, exactly(3), {}, {}};
  ASSERT_TRUE(solve_flow(graph, counts));
  EXPECT_EQ(counts[4], exactly(2));
  EXPECT_FALSE(counts[5].exact());

  counts = {exactly(5), exactly(5), {}, exactly(3), exactly(0), {}};
  EXPECT_FALSE(solve_flow(graph, counts));
  EXPECT_EQ(counts[2], Count());
}

}  // namespace
}  // namespace probeline
