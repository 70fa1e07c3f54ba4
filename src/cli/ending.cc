#include "cli/ending.h"

#include <csignal>

namespace probeline::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::seconds grace(2);

struct Ending {
  bool takes_signals = false;
  bool was_interrupted = false;
  bool is_trace_over = false;
  int signal_to_leave = 0;
  Clock::time_point overdue_at = Clock::time_point::max();
};

Ending& ending() {
  static Ending state;
  return state;
}

// The command has had the terminal's Ctrl-C too. If it lives on, it may need the terminal, which the shell would take
// back from it as soon as we leave.
void take_signal(const siginfo_t& signal) {
  Ending& state = ending();
  const bool ends_only_trace = !state.is_trace_over && (signal.si_signo == SIGHUP || signal.si_code == SI_KERNEL);
  if (signal.si_signo != SIGPIPE && !ends_only_trace) state.signal_to_leave = signal.si_signo;
  state.was_interrupted = true;
  state.is_trace_over = true;
  expect_end_in({});
}

}  // namespace

bool was_interrupted() {
  sigset_t stopping;
  sigemptyset(&stopping);
  for (const int signal : {SIGINT, SIGTERM, SIGQUIT, SIGPIPE}) sigaddset(&stopping, signal);
  // A blocked signal arrives even if it is ignored, which would defeat nohup.
  if (struct sigaction action{}; sigaction(SIGHUP, nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
    sigaddset(&stopping, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &stopping, nullptr);
  ending().takes_signals = true;
  const timespec no_wait{};
  for (siginfo_t signal{}; sigtimedwait(&stopping, &signal, &no_wait) > 0;) take_signal(signal);
  return ending().was_interrupted;
}

void note_end_of_trace() {
  was_interrupted();
  ending().is_trace_over = true;
}

int signal_to_leave() {
  was_interrupted();
  return ending().signal_to_leave;
}

void expect_end_in(std::chrono::nanoseconds time) {
  ending().overdue_at = std::min(ending().overdue_at, Clock::now() + time + grace);
}

bool is_overdue() {
  if (ending().takes_signals) was_interrupted();
  return Clock::now() > ending().overdue_at;
}

}  // namespace probeline::cli
