#include "trace/child.h"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

namespace probeline {

Result<std::unique_ptr<Child>> Child::start(const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return fail_errno("start", command.front());
  auto child = std::make_unique<Child>();
  child->name_ = command.front();
  child->channel_ = Descriptor(ends[0]);
  const Descriptor far_end(ends[1]);
  std::vector<char*> words;
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);

  const int pid = fork();
  if (pid < 0) return fail_errno("start", command.front());
  if (pid > 0) {
    child->pid_ = pid;
    return child;
  }
  close(ends[0]);
  sigset_t no_signals;
  sigemptyset(&no_signals);
  sigprocmask(SIG_SETMASK, &no_signals, nullptr);
  if (char go = 0; read(far_end.get(), &go, 1) == 1) execvp(words.front(), words.data());
  const int error = errno;
  send(far_end.get(), &error, sizeof error, MSG_NOSIGNAL);
  _exit(127);
}

Result<void> Child::release() {
  int error = 0;
  send(channel_.get(), "g", 1, MSG_NOSIGNAL);
  if (read(channel_.get(), &error, sizeof error) > 0)
    return fail(error, "Cannot run {}: {}.", name_, describe_errno(error));
  return {};
}

std::optional<int> Child::status() {
  if (int raw = 0; !status_ && waitpid(pid_, &raw, WNOHANG) == pid_)
    status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
  return status_;
}

Child::~Child() {
  constexpr int moments_to_clean_up = 200;
  if (pid_ == 0 || status()) return;
  kill(pid_, SIGTERM);
  for (int moment = 0; moment < moments_to_clean_up && !status(); ++moment)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  if (status()) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

}  // namespace probeline
