#include "trace/child.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>
#include <set>
#include <thread>

#include "base/path.h"
#include "base/text.h"

namespace probeline {
namespace {

std::multimap<int, int> children_by_parent() {
  std::multimap<int, int> children;
  // The /proc of another PID namespace has other processes under our numbers.
  if (link_target("/proc/self") != std::to_string(getpid())) return children;
  for (const std::string& process : list_directory("/proc")) {
    const auto pid = parse_decimal(base_name(process));
    // `PID (COMM) STATE PARENT ...`, where COMM may hold anything.
    const std::string stat = pid ? read_file(process + "/stat").value_or("") : "";
    const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1));
    if (fields.size() > 1) children.emplace(parse_decimal(fields[1]).value_or(0), *pid);
  }
  return children;
}

/// A descriptor stays with its process, whereas a pid may be given to another.
void add_with_descendants(std::vector<int> pids, std::map<int, Descriptor>& processes) {
  const std::multimap<int, int> children = children_by_parent();
  for (std::set<int> seen; !pids.empty();) {
    const int pid = pids.back();
    pids.pop_back();
    if (!seen.insert(pid).second) continue;
    if (Descriptor process = open_process(pid)) processes.try_emplace(pid, std::move(process));
    for (auto [child, end] = children.equal_range(pid); child != end; ++child) pids.push_back(child->second);
  }
}

std::vector<int> living(const std::map<int, Descriptor>& processes) {
  std::vector<int> pids;
  for (const auto& [pid, process] : processes) {
    if (!has_exited(process)) pids.push_back(pid);
  }
  return pids;
}

void signal_all(const std::map<int, Descriptor>& processes, int signal) {
  for (const auto& [pid, process] : processes) syscall(SYS_pidfd_send_signal, process.get(), signal, nullptr, 0);
}

}  // namespace

Descriptor open_process(int pid) { return Descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

bool has_exited(const Descriptor& process) {
  pollfd request{process.get(), POLLIN};
  return poll(&request, 1, 0) > 0;
}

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
  if (int raw = 0; !status_ && pid_ != 0 && waitpid(pid_, &raw, WNOHANG) == pid_)
    status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
  return status_;
}

void Child::end(std::vector<int> orphans) {
  if (pid_ == 0 || status()) return;
  orphans.push_back(pid_);
  std::map<int, Descriptor> processes;
  add_with_descendants(orphans, processes);
  signal_all(processes, SIGTERM);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (!living(processes).empty() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  add_with_descendants(living(processes), processes);
  signal_all(processes, SIGKILL);
  waitpid(std::exchange(pid_, 0), nullptr, 0);
}

}  // namespace probeline
