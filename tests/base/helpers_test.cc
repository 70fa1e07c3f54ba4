// Text, paths, the cursor and the parallel loop.
#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "base/cursor.h"
#include "base/message.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/text.h"

namespace probeline {
namespace {

using namespace std::string_view_literals;
using Parts = std::vector<std::string_view>;

TEST(Text, NumbersAreWholeAndInCNotation) {
  EXPECT_EQ(parse_number("0"), 0U);
  EXPECT_EQ(parse_number("010"), 8U);
  EXPECT_EQ(parse_number("0X1f"), 31U);
  EXPECT_EQ(parse_number("18446744073709551615"), UINT64_MAX);
  EXPECT_EQ(parse_decimal("010"), 10U);
  EXPECT_EQ(parse_hex("ff"), 255U);
  for (const char* bad : {"", "0x", "08", "-1", "+1", " 1", "1 ", "1k", "0x0x1", "18446744073709551616"})
    EXPECT_FALSE(parse_number(bad)) << bad;
}

TEST(Text, Splitting) {
  EXPECT_EQ(split("  a\tb \n"), (Parts{"a", "b"}));
  EXPECT_EQ(split_lines("\xef\xbb\xbfone\r\n\nthree"), (Parts{"one", "", "three"}));
  EXPECT_EQ(split_lines("one\n"), Parts{"one"});
  EXPECT_EQ(trim(" \t a b\n"), "a b");
  EXPECT_EQ(trim("  "), "");
}

TEST(Text, Lists) {
  EXPECT_EQ(join({"", "a", ""}, ","), ",a,");
  EXPECT_EQ(list_some({"a", "b"}, 2), "a, b");
  EXPECT_EQ(list_some({"a", "b", "c"}, 2), "a, b and 1 more");
  EXPECT_EQ(counted(1, "copy", "copies") + ", " + counted(0, "site"), "1 copy, 0 sites");
}

TEST(Text, GlobsMatchTheWholeName) {
  EXPECT_TRUE(glob_matches("tcp_v[46]_*", "tcp_v4_rcv"));
  EXPECT_TRUE(glob_matches("a\\*", "a*"));
  EXPECT_FALSE(glob_matches("a\\*", "ab"));
  EXPECT_FALSE(glob_matches("tcp_?", "tcp_v4"));
}

TEST(Text, SuggestionsAreNearNamesNearestFirst) {
  SimilarNames similar("vfs_reed");
  EXPECT_EQ(similar.suggestion(), "");
  for (const char* name : {"vfs_readv", "schedule", "vfs_read", "vfs_read", "vfs_write"}) similar.consider(name);
  EXPECT_EQ(similar.suggestion(), "Did you mean vfs_read, vfs_readv?");
}

TEST(Path, Normal) {
  EXPECT_EQ(normal_path("./a//b/../c/."), "a/c");
  EXPECT_EQ(normal_path("../../a./b"), "../../a./b");
  EXPECT_EQ(normal_path("/a/.."), "/");
  EXPECT_EQ(directory_of("/a") + directory_of("a"), "/.");
  EXPECT_EQ(join_path("a", "/b"), "/b");
}

TEST(Path, EndsWithWholeComponents) {
  EXPECT_TRUE(ends_with_components("kernel/sched/core.c", "sched/core.c"));
  EXPECT_TRUE(ends_with_components("core.c", "core.c"));
  EXPECT_FALSE(ends_with_components("score.c", "core.c"));
  EXPECT_FALSE(ends_with_components("core.c", ""));
}

TEST(Cursor, ReadsVariableLengthNumbers) {
  Cursor cursor(as_bytes("\xb9\x64\xff\x7e\x7e"));
  EXPECT_EQ(cursor.uleb(), 12857U);
  EXPECT_EQ(cursor.sleb(), -129);
  EXPECT_EQ(cursor.sleb(), -2);
  EXPECT_TRUE(cursor.at_end() && !cursor.failed());
}

TEST(Cursor, FailsRatherThanReadPastTheEnd) {
  for (void (*read)(Cursor&) : std::initializer_list<void (*)(Cursor&)>{
           [](Cursor& cursor) { cursor.u32(); }, [](Cursor& cursor) { cursor.uleb(); },
           [](Cursor& cursor) { cursor.text(); }, [](Cursor& cursor) { cursor.skip(UINT64_MAX); }}) {
    Cursor cursor(as_bytes("\x80\x80\x80"sv));
    read(cursor);
    EXPECT_TRUE(cursor.failed() && cursor.at_end());
  }
}

TEST(ParallelFor, DoesEachItemOnce) {
  for (const std::size_t count : {0U, 1U, 2U, 10000U}) {
    std::vector<std::atomic<int>> calls(count);
    parallel_for(count, [&](std::size_t item) { ++calls.at(item); });
    EXPECT_EQ(std::count(calls.begin(), calls.end(), 1), count);
  }
}

TEST(ParallelFor, ThrowsOnTheCallingThread) {
  EXPECT_THROW(parallel_for(1000, [](std::size_t /*item*/) { throw std::bad_alloc(); }), std::bad_alloc);
}

TEST(Message, AdviceIsDataAndPassesThroughOuterErrors) {
  const Error inner = make_error(ErrorKind::too_many, "Too many.", Advice{"Allow them with", Control::max_probes, "9"});
  const Error outer = make_error(inner, "In f: {}", inner, advice("Or not."));
  EXPECT_EQ(outer.code, ERANGE);
  EXPECT_EQ(outer.cause, "In f: Too many.");
  EXPECT_EQ(outer.advice.at(0).control, Control::max_probes);
  EXPECT_EQ(outer.message, "In f: Too many.\n  Allow them with ProbeOptions::max_probes (9).\n  Or not.");
}

TEST(Message, OnlyTheFormatAndErrorsBreakLines) {
  const Error inner = make_error(1, "a\n{}", "b\nc");
  EXPECT_EQ(compose("{}\n{} {:#x}", inner, std::string("d\re"), 16), "a\nb\\x0ac\nd\\x0de 0x10");
}

TEST(ParallelFor, ReportsOnTheCallingThreadAndEndsWithTheCount) {
  const std::thread::id caller = std::this_thread::get_id();
  std::vector<std::size_t> reports;
  parallel_for(
      1000, [](std::size_t /*item*/) { std::this_thread::yield(); },
      [&](std::size_t done) {
        EXPECT_EQ(std::this_thread::get_id(), caller);
        reports.push_back(done);
      });
  EXPECT_TRUE(std::ranges::is_sorted(reports));
  EXPECT_EQ(std::ranges::find(reports, 1000) - reports.begin(), std::ssize(reports) - 1);
}

}  // namespace
}  // namespace probeline
