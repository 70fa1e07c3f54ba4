#include "cli/waiting.h"

#include <sys/wait.h>

#include <thread>

#include "cli/ending.h"
#include "trace/child.h"

namespace probeline::cli {
namespace {

std::optional<int> status_within(std::chrono::milliseconds time, int pid) {
  constexpr std::chrono::milliseconds pause(20);
  for (; time.count() > 0; time -= pause) {
    if (int raw = 0; waitpid(pid, &raw, WNOHANG) == pid) return shell_status(raw);
    std::this_thread::sleep_for(pause);
  }
  return std::nullopt;
}

}  // namespace

int wait_for_command(Console& console, std::string_view name, int pid) {
  constexpr std::chrono::milliseconds moment(100);
  note_end_of_trace();
  std::optional<int> status = status_within(moment, pid);
  if (!status && signal_to_leave() == 0)
    console.say(compose("The trace is over. Waiting for {} (process {}) to end.", name, pid));
  while (!status && signal_to_leave() == 0) status = status_within(moment, pid);
  // A signal to the whole group has reached the command too.
  if (!status) status = status_within(5 * moment, pid);
  if (!status) console.insist(compose("{} (process {}) is left running.", name, pid));
  return status.value_or(128 + signal_to_leave());
}

}  // namespace probeline::cli
