// Flow graphs, path_probes and the origins of return values, on testdata/why/shapes.c from gcc and clang.
#include <gmock/gmock.h>

#include <map>
#include <set>

#include "follow/path_probes.h"
#include "image/program.h"
#include "support/compilers.h"
#include "why/origin.h"

namespace probeline {
namespace {

using testing::ElementsAre;
using Kind = Origin::Kind;

class Flow : public testing::TestWithParam<std::string> {
 protected:
  static const Image& image() {
    static std::map<std::string, Image> images;
    if (!images.contains(GetParam()))
      images.emplace(
          GetParam(),
          load_program(compiled(GetParam(), "testdata/why/shapes.c"), 0, Download::no, {.use_index = false}).value());
    return images.at(GetParam());
  }

  /// Builds the graph and lists its ways. No fixture has a loop.
  void open(const std::string& function) {
    graph_ = FlowGraph::build(image(), {}, *image().symbols().named(function).at(0), {});
    paths_.clear();
    explore({}, 0);
  }

  std::set<std::string> path_names() const {
    std::set<std::string> names;
    for (const auto& [name, path] : paths_) names.insert(name);
    return names;
  }

  Origin origin_on(const Path& path, int returned) const {
    const CodeContext code{image(), graph_, [](const Instruction&) { return false; }};
    const auto result = static_cast<Location>(image().arch->return_register);
    std::map<std::size_t, Observation> observations;
    observations[path.instructions.size()].registers.at(result) =
        KnownBits::of(static_cast<std::uint64_t>(returned), low_mask(32));
    const PathValues values(code, path, observations);
    return find_origin(code, path, values, values.in(path.instructions.size(), result));
  }

  /// The kind of origin, and the calls that came before it.
  std::pair<Kind, std::string> origin(const std::string& way, int returned) const {
    const Path& path = paths_.at(way);
    const Origin found = origin_on(path, returned);
    return {found.kind,
            found.positions.empty() ? "" : calls_in(std::span(path.instructions).first(found.positions.back()))};
  }

  FlowGraph graph_;
  std::map<std::string, Path> paths_;

 private:
  std::string calls_in(std::span<const std::uint32_t> instructions) const {
    std::string calls;
    for (const std::uint32_t index : instructions) {
      const Instruction& instruction = graph_.instructions[index];
      if (instruction.is_call() || instruction.is_tail_call) calls += (calls.empty() ? "" : " ") + instruction.callee;
    }
    return calls;
  }

  void explore(Path path, std::uint32_t instruction) {
    if (instruction == function_exit) return static_cast<void>(paths_.emplace(calls_in(path.instructions), path));
    ASSERT_EQ(std::ranges::count(path.instructions, instruction), 0) << "the graph has a loop";
    path.instructions.push_back(instruction);
    for (const std::uint32_t next : graph_.instructions[instruction].next) explore(path, next);
  }
};

TEST_P(Flow, AJumpTableLeadsToEachCaseAndNowhereElse) {
  open("table");
  EXPECT_TRUE(std::ranges::any_of(graph_.instructions,
                                  [](const Instruction& instruction) { return instruction.next.size() >= 13; }));
  EXPECT_THAT(path_names(),
              ElementsAre("", "alpha", "alpha beta", "beta", "beta alpha", "delta", "delta alpha", "epsilon",
                          "epsilon alpha", "gamma", "gamma alpha", "gamma beta", "zeta", "zeta alpha"));
  EXPECT_THAT(graph_.blind, ElementsAre());
  EXPECT_EQ(origin("delta", 43), std::pair(Kind::branch, std::string()));
}

TEST_P(Flow, TheColdPartBelongsToTheFunction) {
  open("with_cold_part");
  if (GetParam().starts_with("gcc")) {
    EXPECT_EQ(image().symbols().name(*graph_.instructions.back().part), "with_cold_part.cold");
  }
  EXPECT_THAT(path_names(), ElementsAre("alpha beta", "alpha complain complain"));
  EXPECT_EQ(origin("alpha complain complain", -5), std::pair(Kind::branch, std::string("alpha")));
}

TEST_P(Flow, NothingFollowsAnAbort) {
  open("aborts");
  EXPECT_THAT(path_names(), ElementsAre("alpha"));
}

TEST_P(Flow, MergedReturnsHaveTheirOwnBranches) {
  open("merged_returns");
  EXPECT_EQ(origin("", -22), std::pair(Kind::branch, std::string()));
  EXPECT_EQ(origin("alpha", -22), std::pair(Kind::branch, std::string("alpha")));
}

TEST_P(Flow, ABranchInTheCleanupDecidesNothing) {
  open("cleans_up");
  const Path& path = paths_.at("alpha unlock gamma");
  const auto first_branch = std::ranges::find_if(
      path.instructions, [&](std::uint32_t instruction) { return graph_.instructions[instruction].is_decision(); });
  const Origin found = origin_on(path, -16);
  EXPECT_EQ(found.kind, Kind::branch);
  EXPECT_THAT(found.positions, ElementsAre(first_branch - path.instructions.begin()));
}

TEST_P(Flow, AValueIsFollowedToItsCall) {
  open("passes_on");
  EXPECT_EQ(origin("lower unlock", -1), std::pair(Kind::call, std::string()));
  open("tail_calls");
  EXPECT_EQ(origin("alpha lower", -1), std::pair(Kind::call, std::string("alpha")));
}

TEST_P(Flow, ValuesWithoutABranch) {
  open("selects");
  EXPECT_EQ(origin("", -22).first, Kind::selection);
  open("loads");
  EXPECT_EQ(origin("alpha", -22), std::pair(Kind::computed, std::string("alpha")));
  open("always_fails");
  EXPECT_EQ(origin("alpha", -38).first, Kind::constant);
}

TEST_P(Flow, AValueThatTheWayCannotGiveIsUnknown) {
  open("merged_returns");
  EXPECT_EQ(origin("alpha", -5).first, Kind::unknown);
}

// As if the kernel refused every instruction at a multiple of `refused`.
TEST_P(Flow, PathProbesGiveTheWayThatRanOrAdmitAGap) {
  for (const char* function : {"table", "with_cold_part", "merged_returns", "cleans_up", "always_fails"}) {
    open(function);
    for (const std::uint32_t refused : {1000U, 3U, 2U, 1U}) {
      std::set<std::uint32_t> watched{0};
      const auto tells_edge = [&](std::uint32_t instruction) {
        return refused != 3 && graph_.instructions[instruction].next.size() == 2;
      };
      const PathProbes path_probes(
          graph_, {},
          [&](std::uint32_t instruction) { return instruction % refused != 0 && watched.insert(instruction).second; },
          tells_edge);
      for (const auto& [name, way] : paths_) {
        std::vector<Sighting> seen;
        for (std::size_t position = 0; const std::uint32_t instruction : way.instructions) {
          const std::uint32_t next = ++position < way.instructions.size() ? way.instructions[position] : function_exit;
          if (watched.contains(instruction))
            seen.push_back({instruction, tells_edge(instruction) ? std::optional(next) : std::nullopt});
        }
        const Path told = path_probes.reconstruct(seen);
        if (refused != 1000 && told.has_gaps()) continue;
        EXPECT_EQ(told.instructions, way.instructions) << function << ": " << name << ", refused: " << refused;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Compilers, Flow,
                         testing::Values("gcc_x86_64", "gcc_x86_64_fixed", "clang_x86_64", "gcc_arm64", "clang_arm64"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace probeline
