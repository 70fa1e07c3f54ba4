#include "cli/output.h"

#include <poll.h>
#include <sys/time.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "cli/ending.h"

namespace probeline::cli {
namespace {

constexpr std::size_t buffer_size = 1 << 16;

/// Interrupts a blocked write now and then. O_NONBLOCK is no way: the shell and the traced command share the flag.
class Wakeups {
 public:
  Wakeups() {
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) {};
    sigaction(SIGALRM, &action, &previous_);
    const itimerval often{{0, 100'000}, {0, 100'000}};
    setitimer(ITIMER_REAL, &often, nullptr);
  }
  Wakeups(const Wakeups&) = delete;
  Wakeups& operator=(const Wakeups&) = delete;
  ~Wakeups() {
    const itimerval never{};
    setitimer(ITIMER_REAL, &never, nullptr);
    sigaction(SIGALRM, &previous_, nullptr);
  }

 private:
  struct sigaction previous_ {};
};

bool has_room(int descriptor, int timeout_ms) {
  pollfd request{descriptor, POLLOUT};
  return poll(&request, 1, timeout_ms) > 0;
}

}  // namespace

void Output::write(std::string_view text) {
  pending_ += text;
  if (pending_.size() >= buffer_size && !is_behind_) flush();
}

void Output::flush() {
  if (pending_.empty() || (is_behind_ && !waits_for_reader_ && !has_room(descriptor_, 0))) return;
  const Wakeups wakeups;
  std::string_view rest = pending_;
  while (!rest.empty() && failure_ == 0) {
    const ssize_t written = ::write(descriptor_, rest.data(), rest.size());
    if (written > 0) {
      rest.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno != EINTR && errno != EAGAIN) {
      failure_ = errno;
    } else if (waits_for_reader_ && !has_room(descriptor_, 100) && is_overdue()) {
      failure_ = ETIMEDOUT;
    }
    if (!waits_for_reader_) break;
  }
  is_behind_ = !rest.empty() && failure_ == 0;
  pending_.erase(0, is_behind_ ? pending_.size() - rest.size() : pending_.size());
}

}  // namespace probeline::cli
