// What is concluded from a function's statements alone.
#include <gmock/gmock.h>

#include "statements/line_counts.h"

namespace probeline {
namespace {

using testing::ElementsAre;

SourceGraph parse(std::string_view text) { return SourceGraph::parse(tokens_of_text(text)).value(); }

TEST(Counts, AZeroThatTheFlowContradictsIsUnknown) {
  const SourceGraph graph = parse("int f(int a) {\n if (a)\n  return g();\n h();\n return 0;\n}");
  std::vector<Count> counts{0, 5, 5, 5, 0, 0};
  doubt_broken_flow(graph, counts);
  EXPECT_THAT(counts, ElementsAre(0, 5, 5, 5, 0, 0));
  counts = {0, 5, 5, 3, 0, 0};
  doubt_broken_flow(graph, counts);
  EXPECT_THAT(counts, ElementsAre(0, 5, 5, 3, std::nullopt, std::nullopt));
}

}  // namespace
}  // namespace probeline
