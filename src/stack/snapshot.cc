#include "stack/snapshot.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "base/file.h"
#include "base/text.h"

namespace probeline {
namespace {

constexpr std::size_t largest_stack = 8 << 20;
constexpr std::chrono::seconds patience(1);

std::size_t stack_pointer_slot() { return host_arch().saved_registers[host_arch().stack_pointer] / 8; }
std::size_t instruction_pointer_slot() { return host_arch().saved_instruction_pointer / 8U; }

/// All that a pause writes to, allocated before it.
struct Capture {
  enum State { waiting, copying, done, abandoned };

  int pid = 0;
  Snapshot snapshot;
  std::shared_ptr<std::array<std::uint8_t, largest_stack>> room{new std::array<std::uint8_t, largest_stack>};
  std::size_t size = 0;
  std::atomic<State> state = waiting;

  void copy_stack() {
    for (const std::uint64_t below : {red_zone, std::uint64_t{0}}) {
      snapshot.start = {snapshot.stack_pointer() - below};
      if (size = read_process_memory(pid, snapshot.start, *room); size != 0) return;
    }
  }

  Snapshot finish() {
    snapshot.memory = Buffer(std::span(*room).first(size), room);
    snapshot.is_cut_short = size == largest_stack;
    return snapshot;
  }
};

template <class Test>
bool wait_until(Test is_done) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (std::chrono::microseconds nap(10); !is_done(); nap = std::min(nap * 2, std::chrono::microseconds(2000))) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(nap);
  }
  return true;
}

/// `NUMBER ARGUMENT... SP PC` for a blocked thread, and else `running`.
std::optional<std::pair<std::uint64_t, std::uint64_t>> blocked_at(int pid, int tid) {
  const std::string text = read_file(fmt::format("/proc/{}/task/{}/syscall", pid, tid)).value_or("");
  const auto words = split(text);
  if (words.size() < 3) return std::nullopt;
  return std::pair(parse_hex(words[words.size() - 2]).value_or(0), parse_hex(words.back()).value_or(0));
}

/// Gives an errno value, or 0.
int capture_with_ptrace(int tid, Capture& capture) {
  if (ptrace(PTRACE_SEIZE, tid, 0, 0) != 0 || ptrace(PTRACE_INTERRUPT, tid, 0, 0) != 0) return errno;
  siginfo_t stop{};
  // Only stops are waited for: if the thread is the caller's child, its exit status is the caller's.
  if (!wait_until([&] {
        return waitid(P_PID, static_cast<id_t>(tid), &stop, WSTOPPED | WNOHANG | __WALL) != 0 || stop.si_pid != 0;
      }))
    return ETIMEDOUT;
  iovec registers{capture.snapshot.registers.data(), sizeof(SavedRegisters)};
  const int error = ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &registers) == 0 ? 0 : errno;
  if (error == 0) capture.copy_stack();
  // A signal that happened to stop it first is passed on.
  ptrace(PTRACE_DETACH, tid, 0, stop.si_status >> 8 == PTRACE_EVENT_STOP ? 0L : long{stop.si_status});
  return error;
}

void on_signal(int /*signal*/, siginfo_t* info, void* context) {
  if (info->si_code != SI_QUEUE || info->si_pid != getpid()) return;
  auto& capture = *static_cast<Capture*>(info->si_value.sival_ptr);
  if (Capture::State expected = Capture::waiting; !capture.state.compare_exchange_strong(expected, Capture::copying))
    return;
  const int saved_errno = errno;
  save_context(static_cast<ucontext_t*>(context)->uc_mcontext, capture.snapshot.registers);
  capture.copy_stack();
  capture.state = Capture::done;
  errno = saved_errno;
}

/// The highest real-time signal that the program does not use. The handler stays: a blocked signal may come any time.
int claim_signal() {
  for (int signal = SIGRTMAX; signal >= SIGRTMIN; --signal) {
    struct sigaction action {};
    if (sigaction(signal, nullptr, &action) != 0 || (action.sa_sigaction != on_signal && action.sa_handler != SIG_DFL))
      continue;
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigfillset(&action.sa_mask);
    if (sigaction(signal, &action, nullptr) == 0) return signal;
  }
  return 0;
}

bool blocks_signal(int tid, int signal) {
  const std::string status = read_file(fmt::format("/proc/self/task/{}/status", tid)).value_or("");
  for (std::string_view line : split_lines(status)) {
    if (consume(line, "SigBlk:")) return (parse_hex(trim(line)).value_or(0) >> (signal - 1) & 1) != 0;
  }
  return false;
}

int capture_with_signal(int tid, std::unique_ptr<Capture>& capture) {
  siginfo_t info{};
  info.si_signo = claim_signal();
  info.si_code = SI_QUEUE;
  info.si_pid = getpid();
  info.si_value.sival_ptr = capture.get();
  // While a handler runs all signals are blocked, so that is waited out.
  if (info.si_signo == 0 || !wait_until([&] { return !blocks_signal(tid, info.si_signo); })) return EBUSY;
  if (syscall(SYS_rt_tgsigqueueinfo, getpid(), tid, info.si_signo, &info) != 0) return errno;
  while (!wait_until([&] { return capture->state == Capture::done; })) {
    if (Capture::State expected = Capture::waiting;
        !capture->state.compare_exchange_strong(expected, Capture::abandoned))
      continue;
    // The signal is still on its way, and will look at the state. That much has to stay.
    const int pid = capture->pid;
    capture.release()->room.reset();
    capture = std::make_unique<Capture>();
    capture->pid = pid;
    return ETIMEDOUT;
  }
  return 0;
}

}  // namespace

std::uint64_t Snapshot::stack_pointer() const { return registers[stack_pointer_slot()]; }
std::uint64_t Snapshot::instruction_pointer() const { return registers[instruction_pointer_slot()]; }

std::size_t read_process_memory(int pid, RuntimeAddress address, std::span<std::uint8_t> into) {
  const iovec local{into.data(), into.size()};
  const iovec remote{reinterpret_cast<void*>(address.value), into.size()};  // NOLINT(performance-no-int-to-ptr)
  return static_cast<std::size_t>(std::max<ssize_t>(process_vm_readv(pid, &local, 1, &remote, 1, 0), 0));
}

std::optional<std::uint64_t> blocked_stack_pointer(int pid, int tid) {
  const auto blocked = blocked_at(pid, tid);
  return blocked ? std::optional(blocked->first) : std::nullopt;
}

Result<Snapshot> take_snapshot(int pid, int tid) {
  auto capture = std::make_unique<Capture>();
  capture->pid = tid;  // The main thread may have exited, and its id has no memory then.
  int error = 0;
  if (pid == getpid()) {
    error = capture_with_signal(tid, capture);
  } else {
    // A thread that never stops cannot be detached from, but it is let go when its tracer ends.
    std::thread([&] { error = capture_with_ptrace(tid, *capture); }).join();
  }
  if (error == 0) return capture->finish();

  // One that sleeps uninterruptibly, or that a debugger holds, stands still by itself.
  if (const auto blocked = blocked_at(pid, tid); blocked && blocked->first != 0) {
    capture->snapshot.has_all_registers = false;
    std::tie(capture->snapshot.registers[stack_pointer_slot()],
             capture->snapshot.registers[instruction_pointer_slot()]) = *blocked;
    capture->copy_stack();
    if (blocked_at(pid, tid) == blocked) return capture->finish();
  }
  if (error == EPERM)
    return fail(ErrorKind::needs_root,
                "No permission to pause thread {}, or a debugger has it. Please run this command again with sudo.",
                tid);
  if (error == EBUSY) return fail(EBUSY, "Thread {} cannot be paused: it blocks the real-time signals.", tid);
  return fail(error, "Cannot pause thread {}: {}.", tid, describe_errno(error));
}

}  // namespace probeline
