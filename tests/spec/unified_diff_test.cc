// Patches as the usual tools write them, and as mail and editors leave them.
#include "spec/unified_diff.h"

#include <gmock/gmock.h>

#include "base/text.h"

namespace probeline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view patched_source = "int f(int a)\n{\n\tif (a < 0)\n\t\treturn -1;\n\n\treturn a;\n}\n";
constexpr std::string_view hunk_text =
    "@@ -1,5 +1,7 @@ int f(int a)\n int f(int a)\n {\n+\tif (a < 0)\n+\t\treturn -1;\n \n \treturn a;\n }\n";

std::string git_diff() {
  return fmt::format("diff --git a/fs/f.c b/fs/f.c\n--- a/fs/f.c\n+++ b/fs/f.c\n{}", hunk_text);
}

Result<std::vector<std::uint32_t>> lines_of(std::string_view patch, std::string_view source = patched_source) {
  return added_lines(TRY(parse_unified_diff(patch)).at(0), split_lines(source));
}

std::string with_each(std::string text, std::string_view old, std::string_view fresh) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += fresh.size())
    text.replace(at, old.size(), fresh);
  return text;
}

TEST(UnifiedDiff, NamesTheFileAndTheAddedLines) {
  EXPECT_EQ(parse_unified_diff(git_diff())->at(0).file, "fs/f.c");
  EXPECT_THAT(*lines_of(git_diff()), ElementsAre(3, 4));
}

TEST(UnifiedDiff, TakesAMailWithItsSignature) {
  const std::string mail =
      "From 1 Mon Sep 17\nSubject: [PATCH] f: refuse @@ -1\n\n---\n fs/f.c | 2 ++\n\n" + git_diff() + "-- \n2.39.5\n";
  EXPECT_THAT(*lines_of(mail), ElementsAre(3, 4));
}

TEST(UnifiedDiff, TakesWhatEditorsLeave) {
  EXPECT_THAT(*lines_of(with_each(git_diff(), "\n", "\r\n")), ElementsAre(3, 4));
  EXPECT_THAT(*lines_of(with_each(git_diff(), "\n \n", "\n\n")), ElementsAre(3, 4));
  EXPECT_THAT(*lines_of(with_each(git_diff(), "\t", "        ")), ElementsAre(3, 4));
}

TEST(UnifiedDiff, FollowsAHunkThatHasMoved) {
  EXPECT_THAT(*lines_of(git_diff(), fmt::format("// One.\n// Two.\n{}", patched_source)), ElementsAre(5, 6));
}

TEST(UnifiedDiff, NamesAHunkThatDoesNotFit) {
  EXPECT_THAT(lines_of(git_diff(), "int f(int a)\n{\n\n\treturn a;\n}\n").error().message,
              HasSubstr("@@ -1,5 +1,7 @@ of fs/f.c does not fit the source: that is as it was before the patch"));
  EXPECT_THAT(lines_of(git_diff(), fmt::format("\n{0}{0}", patched_source)).error().message,
              HasSubstr("several times"));
  EXPECT_THAT(lines_of(git_diff(), "int g;\n").error().message, HasSubstr("its lines are not there"));
}

TEST(UnifiedDiff, RefusesWhatIsCutShortOrNoPatch) {
  EXPECT_THAT(parse_unified_diff(git_diff().substr(0, git_diff().size() - 16)).error().message, HasSubstr("cut short"));
  EXPECT_THAT(parse_unified_diff(patched_source).error().message, HasSubstr("no hunk"));
}

}  // namespace
}  // namespace probeline
