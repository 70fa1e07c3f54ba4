#include "cli/ending.h"

#include <csignal>

namespace probeline::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds grace(2);

struct Ending {
  bool takes_signals = false;
  bool was_interrupted = false;
  Clock::time_point overdue_at = Clock::time_point::max();
};

Ending& ending() {
  static Ending state;
  return state;
}

}  // namespace

bool was_interrupted() {
  sigset_t stopping;
  sigemptyset(&stopping);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) sigaddset(&stopping, signal);
  pthread_sigmask(SIG_BLOCK, &stopping, nullptr);
  ending().takes_signals = true;
  if (const timespec no_wait{}; sigtimedwait(&stopping, nullptr, &no_wait) > 0) {
    ending().was_interrupted = true;
    expect_end_in({});
  }
  return ending().was_interrupted;
}

void expect_end_in(std::chrono::nanoseconds time) {
  ending().overdue_at = std::min(ending().overdue_at, Clock::now() + time + grace);
}

bool is_overdue() {
  if (ending().takes_signals) was_interrupted();
  return Clock::now() > ending().overdue_at;
}

}  // namespace probeline::cli
