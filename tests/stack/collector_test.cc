// collect_stack in the caller's own process. tests/guest/stacks.sh has the kernel's frames, and other processes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <thread>
#include <utility>

#include "probeline/label.h"
#include "probeline/stack.h"

namespace probeline {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr StackFeatures labels_only{.kernel = false, .native = false, .jit = false};
constexpr StackFeatures all_strings{.kernel = false, .native = false, .jit = false, .privacy = false};

struct Names : StackCollector {
  std::vector<std::string> names;

  void frame(const StackFrame& found) override {
    names.push_back(found.frame.function + (found.dynamic.empty() ? "" : "=" + found.dynamic));
  }
  void gap(std::string_view why) override { ADD_FAILURE() << why; }
};

Session& session() {
  static Session shared({.use_index = false});
  return shared;
}

std::vector<std::string> stack_of(int tid, const StackFeatures& features) {
  Names collector;
  const auto result = collect_stack(session(), getpid(), tid, features, collector);
  EXPECT_TRUE(result) << result.error().message;
  return collector.names;
}

/// A thread that repeats some work under a label.
class Worker {
 public:
  explicit Worker(const std::function<void()>& work)
      : thread_([this, work](const std::stop_token& stop) {
          const Label label("working");
          for (; !stop.stop_requested(); ++rounds_) {
            work();
            tid_ = gettid();
          }
        }) {
    wait_for_a_round();
  }

  int tid() const { return tid_; }
  void wait_for_a_round() const {
    for (const long before = rounds_; rounds_ == before || tid_ == 0;) std::this_thread::yield();
  }

 private:
  std::atomic<int> tid_ = 0;
  std::atomic<long> rounds_ = 0;
  std::jthread thread_;
};

TEST(Collector, LabelsLastAsLongAsTheirScope) {
  const Label outer("outer");
  {
    const Label inner("inner");
    EXPECT_THAT(stack_of(gettid(), labels_only), ElementsAre("inner", "outer"));
  }
  EXPECT_THAT(stack_of(gettid(), labels_only), ElementsAre("outer"));
}

TEST(Collector, FeaturesHoldForOneCall) {
  const Label secret("secret", "", "key");
  const Label open("open", "", "title", Label::Privacy::is_public);
  EXPECT_THAT(stack_of(gettid(), all_strings), ElementsAre("open=title", "secret=key"));
  EXPECT_THAT(stack_of(gettid(), labels_only), ElementsAre("open=title", "secret"));
  EXPECT_THAT(stack_of(gettid(), {.kernel = false, .native = false, .labels = false}), IsEmpty());
}

TEST(Collector, ADynamicStringIsCopiedUpToItsLimit) {
  const Label label("long", "", std::string(1000, 'x'));
  EXPECT_THAT(stack_of(gettid(), all_strings), ElementsAre("long=" + std::string(128, 'x')));
}

TEST(Collector, TheCallersOwnStackStartsAtTheCaller) {
  const Label label("label");
  const auto names = stack_of(gettid(), {.kernel = false, .labels = false});
  ASSERT_GE(names.size(), 2U);
  EXPECT_THAT(names[0], HasSubstr("stack_of"));
  EXPECT_THAT(names[1], HasSubstr("TestBody"));
}

// A collector that allocated during the pause would wait for the lock that the thread holds.
TEST(Collector, AThreadThatAllocatesAlwaysResumes) {
  const Worker worker([] { const std::vector<char> block(100'000); });
  for (int round = 0; round < 20; ++round) EXPECT_THAT(stack_of(worker.tid(), labels_only), ElementsAre("working"));
  worker.wait_for_a_round();
}

// Such a loop spends a good part of its time in the stub of the PLT.
TEST(Collector, AThreadOnItsWayIntoALibrary) {
  const Worker worker([] {
    for (int call = 0; call < 1000; ++call) sched_getcpu();
  });
  for (int round = 0; round < 200; ++round) ASSERT_THAT(stack_of(worker.tid(), labels_only), ElementsAre("working"));
}

[[gnu::noinline]] bool collect_below_an_unknown_register(StackCollector& collector) {
  __asm__ volatile(".cfi_def_cfa 40, 8");
  return collect_stack(session(), getpid(), gettid(), labels_only, collector).has_value();
}

TEST(Collector, ARuleThatCannotBeFollowedIsAGapAndNotTheEnd) {
  struct : Names {
    void gap(std::string_view why) override { names.emplace_back(why); }
  } collector;
  const Label label("beyond");
  ASSERT_TRUE(collect_below_an_unknown_register(collector));
  EXPECT_THAT(collector.names, ElementsAre(HasSubstr("how to unwind"), "beyond"));
}

TEST(Collector, RunsAfterTheThreadHasResumed) {
  struct Waiter : StackCollector {
    Worker worker{[] {}};
    int frames = 0;
    void frame(const StackFrame& /*frame*/) override {
      worker.wait_for_a_round();
      ++frames;
    }
  } waiter;
  ASSERT_TRUE(collect_stack(session(), getpid(), waiter.worker.tid(), labels_only, waiter));
  EXPECT_EQ(waiter.frames, 1);
}

TEST(Collector, ARunningThreadThatBlocksSignalsIsAnError) {
  const Worker worker([is_first = true]() mutable {
    sigset_t all;
    sigfillset(&all);
    if (std::exchange(is_first, false)) pthread_sigmask(SIG_BLOCK, &all, nullptr);
  });
  Names collector;
  const auto result = collect_stack(session(), getpid(), worker.tid(), labels_only, collector);
  ASSERT_FALSE(result);
  EXPECT_EQ(result.error().code, EBUSY);
  worker.wait_for_a_round();
}

TEST(Collector, AThreadOfAnotherProcessIsNotFoundInThisOne) {
  Names collector;
  const auto result = collect_stack(session(), getpid(), getppid(), labels_only, collector);
  ASSERT_FALSE(result);
  EXPECT_EQ(result.error().code, ESRCH);
}

}  // namespace
}  // namespace probeline
