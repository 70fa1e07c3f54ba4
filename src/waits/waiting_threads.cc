#include "waits/waiting_threads.h"

#include <unistd.h>

#include <csignal>

#include "base/path.h"
#include "bpf/temporary_events.h"
#include "resolve/points.h"
#include "stack/kernel_stack.h"
#include "statements/decision_lines.h"
#include "trace/cgroups.h"
#include "trace/task_ids.h"

namespace probeline {
namespace {

/// The functions between a program and the kernel's function for its call, on both processors.
bool is_dispatcher(std::string_view symbol) {
  constexpr auto parts = std::to_array<std::string_view>({"entry_SYS", "syscall", "_sys_call", "int80", "el0"});
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(symbol, part); });
}

}  // namespace

bool has_own_proc() { return link_target("/proc/self") == std::to_string(getpid()); }

// The file has `running`, or the number, six arguments, the stack pointer and the program counter. Outside a call the
// number is -1, and there are no arguments.
std::optional<WaitingThread> look_at_thread(int tid, bool with_stack) {
  if (!has_own_proc()) return std::nullopt;
  const std::string state = read_file(fmt::format("/proc/{}/syscall", tid)).value_or("");
  const std::vector<std::string_view> words = split(state);
  if (words.size() < 3) return std::nullopt;
  WaitingThread thread;
  const std::uint64_t stack_pointer = parse_hex(words[words.size() - 2]).value_or(0);
  // A thread of the kernel's own has only zeros there, which would read as the call with number 0.
  if (words.size() == thread.arguments.size() + 3 && stack_pointer != 0) {
    thread.system_call = static_cast<std::int32_t>(parse_signed(words.front()).value_or(-1));
    thread.is_compat = stack_pointer <= UINT32_MAX;
    for (std::size_t index = 0; index < thread.arguments.size(); ++index)
      thread.arguments.at(index) = parse_hex(words[index + 1]).value_or(0);
  }
  if (with_stack) thread.kernel_stack = read_file(fmt::format("/proc/{}/stack", tid)).value_or("");
  return thread;
}

bool is_own_janitor(const Task& task) {
  return task.comm == bpf::janitor_name && contains(read_file(fmt::format("/proc/{}/status", task.pid)).value_or(""),
                                                    fmt::format("\nPPid:\t{}\n", getpid()));
}

std::vector<Task> threads_in(const TraceScope& scope) {
  constexpr std::size_t longest_comm = 15;
  std::vector<Task> threads;
  for (const std::string& path : scope.pid != 0 ? std::vector{std::to_string(scope.pid)} : list_directory("/proc")) {
    const auto pid = static_cast<int>(parse_decimal(base_name(path)).value_or(0));
    if (pid == 0 || pid == getpid()) continue;
    for (const auto& [tid, comm] : list_threads(pid).value_or(std::vector<Thread>())) {
      if (scope.comm.empty() || comm == scope.comm.substr(0, longest_comm)) threads.push_back({pid, tid, comm});
    }
  }
  if (const auto cgroup = scope.cgroup.empty() ? fail(Error()) : find_cgroup(scope.cgroup)) {
    std::vector<int> members = threads_in_cgroup(*cgroup);
    std::ranges::sort(members);
    std::erase_if(threads, [&](const Task& thread) { return !std::ranges::binary_search(members, thread.tid); });
  }
  return threads;
}

bool proc_shows_all(const TraceScope& scope) {
  if (!has_own_proc()) return false;
  if (scope.pid != 0) return !is_closed_to_us(scope.pid);
  // The probes also see the tasks of outer namespaces.
  // With hidepid, /proc leaves out the tasks that we may not ask, and the first is among them.
  return is_in_first_pid_namespace() && !is_closed_to_us(1);
}

bool is_closed_to_us(int tid) {
  return !read_file(fmt::format("/proc/{}/syscall", tid)) && (kill(tid, 0) == 0 || errno != ESRCH);
}

std::vector<ImageAddress> calls_in_stack(Workspace& workspace, std::string_view kernel_stack) {
  std::vector<KernelTextFrame> frames = locate_kernel_text(workspace, kernel_stack);
  std::erase_if(frames, [](const KernelTextFrame& frame) { return contains(frame.text.symbol, "_trampoline"); });
  while (frames.size() > 1 && is_dispatcher(frames.back().text.symbol)) frames.pop_back();
  std::vector<ImageAddress> calls;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    if (frame->position) calls.push_back({frame->image, frame->position->address});
  }
  return calls;
}

void add_waiting_lines(Call& call, const std::vector<ImageAddress>& calls) {
  std::vector<Call> chain;
  for (const auto& [image, address] : calls) {
    const auto position = image->locate(address);
    if (!position) continue;
    const std::string function = position->function_name(position->real);
    if (!chain.empty()) chain.back().callee = function;
    chain.push_back({.function = function,
                     .task = call.task,
                     .path = {decision_of(*image, site_in_own_file(*position))},
                     .cause = Call::Cause::callee,
                     .pending = true});
  }
  if (chain.empty()) return;
  chain.back().cause = Call::Cause::computed;
  // A function that has made a tail call is no longer on the stack.
  const bool has_own_frame = chain.front().function == call.function;
  call.path = has_own_frame ? chain.front().path : std::vector<Decision>();
  call.cause = has_own_frame ? chain.front().cause : Call::Cause::callee;
  call.callee = has_own_frame ? chain.front().callee : chain.front().function;
  call.chain.assign(chain.begin() + (has_own_frame ? 1 : 0), chain.end());
}

}  // namespace probeline
