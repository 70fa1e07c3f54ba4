// The shares of made-up schedules, whose times are in milliseconds.
#include "waits/shares.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "base/text.h"

namespace probeline {
namespace {

constexpr std::uint64_t millisecond = 1'000'000;
constexpr std::uint64_t mutex_flag = 32;

class Shares : public testing::Test {
 protected:
  std::vector<RuntimeAddress> stack_of(std::string_view functions) {
    std::vector<RuntimeAddress> stack;
    for (const std::string_view function : split(functions)) {
      stack.push_back({names_.size()});
      names_.push_back(function);
    }
    return stack;
  }

  void sleep(int task, Period period, int waker, std::string_view waker_stack, std::uint64_t lock = 0,
             std::string_view stack = "caller") {
    schedule_.sleeps.add(task, {{period.start_ns * millisecond, period.end_ns * millisecond},
                                task,
                                stack_of(stack),
                                {.key = waker},
                                stack_of(waker_stack),
                                lock,
                                mutex_flag});
  }

  /// Each has its time and kind, and then its party with that one's shares.
  static std::string text_of(const std::vector<Share>& shares) {
    constexpr auto kinds = std::to_array<std::string_view>(
        {"task", "timer", "disk", "network", "interrupt", "signal", "CPU", "throttled", "running", "unknown", "other"});
    std::vector<std::string> parts;
    for (const Share& share : shares) {
      parts.push_back(
          fmt::format("{} {}", share.duration_ns / millisecond, kinds.at(static_cast<std::size_t>(share.kind))));
      if (share.party != nullptr) parts.back() += fmt::format(" {} ({})", share.party->key, text_of(share.shares));
    }
    return join(parts, ", ");
  }

  std::vector<Share> all_until(std::uint64_t end) const {
    const FunctionNames name_of = [this](RuntimeAddress address) { return names_.at(address.value); };
    return shares_of(schedule_, name_of, 1, {0, end * millisecond});
  }
  std::string shares_until(std::uint64_t end) const { return text_of(all_until(end)); }

  Schedule schedule_{.shortest_sleep_ns = millisecond, .sample_period_ns = millisecond};

 private:
  std::vector<std::string_view> names_;
};

TEST_F(Shares, BlameNoTaskThatAnInterruptHit) {
  sleep(1, {0, 60}, 7, "bio_endio handle_softirqs asm_sysvec_apic_timer_interrupt do_syscall_64");
  sleep(1, {60, 100}, 7, "hrtimer_wakeup asm_sysvec_apic_timer_interrupt do_syscall_64");
  EXPECT_EQ(shares_until(100), "60 disk, 40 timer");
}

TEST_F(Shares, BlameNoTaskWhoseStackIsCutShort) {
  sleep(1, {0, 100}, 7, "try_to_wake_up");
  EXPECT_EQ(shares_until(100), "100 unknown");
}

TEST_F(Shares, GiveEachHolderOfAQueueItsOwn) {
  sleep(3, {0, 70}, 2, "mutex_unlock do_syscall_64", 0x100);
  sleep(1, {0, 100}, 3, "mutex_unlock do_syscall_64", 0x100);
  EXPECT_EQ(shares_until(100), "70 task 2 (70 other), 30 task 3 (30 other)");
}

TEST_F(Shares, CallNobodyAHolderOnceSleepsWereLost) {
  sleep(1, {0, 100}, 3, "mutex_unlock do_syscall_64", 0x100);
  EXPECT_TRUE(all_until(100).front().holds);
  schedule_.whole_since_ns = 70 * millisecond;
  EXPECT_FALSE(all_until(100).front().holds);
}

TEST_F(Shares, GoOnThroughAHolderThatWaitsForAnotherLock) {
  sleep(3, {0, 70}, 2, "mutex_unlock do_syscall_64", 0x200);
  sleep(1, {0, 100}, 3, "mutex_unlock do_syscall_64", 0x100);
  EXPECT_EQ(shares_until(110), "100 task 3 (70 task 2 (70 other), 30 other), 10 other");
}

TEST_F(Shares, BlameNoWaiterThatGaveUp) {
  sleep(3, {0, 99}, 2, "signal_wake_up_state do_syscall_64", 0x100);
  sleep(1, {0, 100}, 3, "mutex_unlock do_syscall_64", 0x100);
  EXPECT_EQ(shares_until(100), "99 unknown, 1 other");
}

TEST_F(Shares, PassOverAWorkerThatWasIdle) {
  sleep(9, {0, 50}, 0, "call_timer_fn handle_softirqs", 0, "worker_thread");
  sleep(9, {50, 99}, 0, "blk_update_request common_interrupt", 0, "worker_thread");
  sleep(1, {0, 100}, 9, "folio_end_writeback kthread");
  EXPECT_EQ(shares_until(100), "99 disk, 1 other");
}

}  // namespace
}  // namespace probeline
