// The numbers of system calls against the kernel's own headers, and the pairing of outcomes with logs.
#include <gmock/gmock.h>

#include "follow/outcome_matcher.h"
#include "follow/system_calls.h"
#include "support/scratch.h"

namespace probeline {
namespace {

using testing::ElementsAre;
using End = CallOutcome::End;

/// Holds the table against what a compiler makes of `__NR_NAME` for each name in a header.
void expect_numbers_of_header(const Arch& arch, bool is_compat, const std::string& compiler,
                              const std::string& header) {
  const Scratch scratch;
  const std::string listing = scratch.path() + "/numbers";
  const std::string command = fmt::format(
      "{0} -include {1} -dM -E -xc /dev/null | sed -n 's/^#define __NR_\\([a-z_0-9]*\\) .*/\\1 __NR_\\1/p' |"
      "{0} -imacros {1} -P -E -xc - >{2}",
      compiler, header, listing);
  ASSERT_EQ(std::system(command.c_str()), 0) << command;
  const SystemCallNumbers numbers(arch);
  const std::string text = read_file(listing).value();
  std::size_t compared = 0;
  for (const std::string_view line : split_lines(text)) {
    const auto words = split(line);
    if (words.size() != 2 || words[0] == "syscalls" || words[0] == "arch_specific_syscall") continue;
    EXPECT_EQ(numbers.name_of(static_cast<std::int32_t>(parse_decimal(words[1]).value()), is_compat), words[0]);
    ++compared;
  }
  EXPECT_GT(compared, 300U);
}

TEST(SystemCallNumbers, AreThoseOfTheHeaders) {
  expect_numbers_of_header(x86_64, false, "gcc", "asm/unistd_64.h");
  expect_numbers_of_header(x86_64, true, "gcc", "asm/unistd_32.h");
  expect_numbers_of_header(arm64, false, "aarch64-linux-gnu-gcc", "asm/unistd.h");
}

TEST(SystemCallNumbers, ANameStandsForIts32BitVariants) {
  const SystemCallNumbers numbers(x86_64);
  EXPECT_THAT(numbers.numbers_of("fcntl", true), ElementsAre(55, 221));
  EXPECT_THAT(numbers.numbers_of("mmap", true), ElementsAre(90, 192));
  EXPECT_THAT(numbers.numbers_of("futex", true), ElementsAre(240, 422));
  EXPECT_THAT(numbers.numbers_of("bind", true), ElementsAre(361, 1002)) << "It is also operation 2 of socketcall.";
  EXPECT_THAT(numbers.numbers_of("newstat", false), ElementsAre(4));
  EXPECT_EQ(numbers.name_of(9999, false), "syscall_9999");
}

class Matching : public testing::Test {
 protected:
  static CallLog log_of(int tid, std::uint64_t from_ns, std::uint64_t to_ns, std::int64_t result) {
    CallLog log{.task = {.tid = tid, .time_ns = from_ns}};
    log.events.push_back({.header = {.time_ns = from_ns}});
    log.events.push_back({.header = {.value = static_cast<std::uint64_t>(result), .time_ns = to_ns}});
    return log;
  }
  /// Of the call that thread 7 began at 100.
  static CallOutcome part(End end, std::uint64_t from_ns, std::uint64_t to_ns, std::int64_t result) {
    return {
        .task = {.tid = 7, .time_ns = 100}, .end = end, .result = result, .part_start_ns = from_ns, .end_ns = to_ns};
  }
  OutcomeMatcher matcher(bool follows_time) {
    return {follows_time, [this](const SettledCall& call) {
              settled.emplace_back(call.outcome.end, call.outcome.result, call.log ? call.log->task.time_ns : 0);
            }};
  }

  using Settled = std::tuple<End, std::int64_t, std::uint64_t>;  ///< With the start of its log.
  std::vector<Settled> settled;
};

TEST_F(Matching, AnInterruptedCallKeepsItsLogWhileItsHandlerMakesOthers) {
  OutcomeMatcher calls = matcher(false);
  calls.take(log_of(7, 101, 199, -512));
  calls.take(part(End::interrupted, 100, 200, -512));
  calls.take(log_of(7, 211, 219, -EBADF));
  calls.take({.task = {.tid = 7, .time_ns = 210}, .result = -EBADF, .part_start_ns = 210, .end_ns = 220});
  calls.take(part(End::returned, 100, 200, -EINTR));
  EXPECT_THAT(settled, ElementsAre(Settled(End::returned, -EBADF, 211), Settled(End::returned, -EINTR, 101)));
}

TEST_F(Matching, AnEarlierPartExplainsTheTimeAndNotTheResult) {
  for (const bool follows_time : {false, true}) {
    OutcomeMatcher calls = matcher(follows_time);
    calls.take(log_of(7, 101, 899, -512));
    calls.take(part(End::interrupted, 100, 900, -512));
    calls.take(part(End::returned, 910, 920, -EAGAIN));
  }
  EXPECT_THAT(settled, ElementsAre(Settled(End::returned, -EAGAIN, 0), Settled(End::returned, -EAGAIN, 101)));
}

TEST_F(Matching, TheLogOfAnotherCallIsNotTaken) {
  OutcomeMatcher calls = matcher(false);
  calls.take(log_of(7, 50, 60, -EPERM));
  calls.take(log_of(8, 101, 109, -EPERM));
  calls.take(part(End::returned, 100, 110, -EPERM));
  EXPECT_THAT(settled, ElementsAre(Settled(End::returned, -EPERM, 0)));
}

TEST_F(Matching, ACallThatNoHandlerReturnsToIsNoFailure) {
  OutcomeMatcher calls = matcher(false);
  calls.take(part(End::interrupted, 100, 200, -EINTR));
  EXPECT_THAT(settled, ElementsAre());
  calls.abandon_rest();
  EXPECT_THAT(settled, ElementsAre(Settled(End::abandoned, -EINTR, 0)));
}

}  // namespace
}  // namespace probeline
