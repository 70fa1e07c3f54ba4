#include "trace/child.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <numeric>

#include "base/path.h"
#include "base/text.h"

namespace probeline {
namespace {

std::vector<int> inheritable_descriptors() {
  std::vector<int> numbers;
  for (const std::string& path : list_directory("/proc/self/fd"))
    numbers.push_back(static_cast<int>(parse_decimal(base_name(path)).value_or(0)));
  // The /proc of another PID namespace has no entry for this process.
  if (numbers.empty()) {
    numbers.resize(FD_SETSIZE);
    std::iota(numbers.begin(), numbers.end(), 0);
  }
  std::erase_if(numbers, [](int number) { return fcntl(number, F_GETFD) != 0; });
  return numbers;
}

/// It does not allocate, so the child of a threaded process can call it. The descriptors have to be sorted.
void take_on(const Surroundings& surroundings) {
  unsigned first = 0;
  for (const int descriptor : surroundings.descriptors) {
    const auto kept = static_cast<unsigned>(descriptor);
    if (kept > first) close_range(first, kept - 1, CLOSE_RANGE_CLOEXEC);
    first = kept + 1;
  }
  close_range(first, UINT32_MAX, CLOSE_RANGE_CLOEXEC);

  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = surroundings.file_limit;
    setrlimit(RLIMIT_NOFILE, &limit);
  }

  for (int signal = 1; signal < NSIG; ++signal)
    std::signal(signal, std::ranges::count(surroundings.ignored_signals, signal) != 0 ? SIG_IGN : SIG_DFL);
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : surroundings.blocked_signals) sigaddset(&blocked, signal);
  sigprocmask(SIG_SETMASK, &blocked, nullptr);
}

void* reap(void* process) {
  const std::unique_ptr<int> pid(static_cast<int*>(process));
  while (waitpid(*pid, nullptr, 0) < 0 && errno == EINTR) continue;
  return nullptr;
}

/// The thread blocks every signal, so that it takes none away from the program.
void reap_in_background(int pid) {
  sigset_t all;
  sigfillset(&all);
  sigset_t before;
  pthread_sigmask(SIG_SETMASK, &all, &before);
  auto process = std::make_unique<int>(pid);
  if (pthread_t thread{}; pthread_create(&thread, nullptr, reap, process.get()) == 0) {
    static_cast<void>(process.release());
    pthread_detach(thread);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace

Descriptor open_process(int pid) { return Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

bool has_exited(const Descriptor& process) {
  pollfd request{process.get(), POLLIN};
  return poll(&request, 1, 0) > 0;
}

int shell_status(int wait_status) {
  return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 128 + WTERMSIG(wait_status);
}

Surroundings current_surroundings() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  Surroundings surroundings{.descriptors = inheritable_descriptors(), .file_limit = limit.rlim_cur};
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_IGN)
      surroundings.ignored_signals.push_back(signal);
    if (sigismember(&blocked, signal) == 1) surroundings.blocked_signals.push_back(signal);
  }
  return surroundings;
}

Surroundings surroundings_for(const TraceScope& scope) {
  Surroundings surroundings = scope.surroundings ? *scope.surroundings : current_surroundings();
  // A caller blocks signals in order to cancel the trace by them, which is not meant for the command.
  if (!scope.surroundings) surroundings.blocked_signals.clear();
  sort_unique(surroundings.descriptors);
  return surroundings;
}

Result<std::unique_ptr<Child>> Child::start(const TraceScope& scope, const Surroundings& surroundings) {
  const std::string& name = scope.command.front();
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return fail_errno("start", name);
  auto child = std::make_unique<Child>(scope);
  child->channel_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  std::vector<char*> words;
  for (const std::string& word : scope.command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  const int pid = fork();
  if (pid < 0) return fail_errno("start", name);
  if (pid > 0) {
    child->pid_ = pid;
    child->state_ = State::held;
    return child;
  }
  close(ends[0]);
  take_on(surroundings);
  if (char go = 0; read(far_end.get(), &go, 1) == 1) execvp(words.front(), words.data());
  const int error = errno;
  send(far_end.get(), &error, sizeof error, MSG_NOSIGNAL);
  _exit(127);
}

Child::~Child() {
  if (state_ == State::held) {
    // This is still a copy of our own process.
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  } else if (state_ == State::running && scope_.on_command_left) {
    scope_.on_command_left(pid_);
  } else if (state_ == State::running) {
    reap_in_background(pid_);
  }
}

Result<void> Child::release() {
  int error = 0;
  send(channel_.get(), "g", 1, MSG_NOSIGNAL);
  if (TEMP_FAILURE_RETRY(read(channel_.get(), &error, sizeof error)) > 0)
    return fail(error, "Cannot run {}: {}.", scope_.command.front(), describe_errno(error));
  if (state_ == State::held) state_ = State::running;
  return {};
}

bool Child::has_ended() {
  if (state_ == State::ended) return true;
  int raw = 0;
  const int reaped = waitpid(pid_, &raw, WNOHANG);
  if (reaped == pid_) status_ = shell_status(raw);
  if (reaped != 0) state_ = State::ended;
  return reaped != 0;
}

}  // namespace probeline
