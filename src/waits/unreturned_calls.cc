#include "waits/unreturned_calls.h"

#include <csignal>

#include "resolve/points.h"

namespace probeline {
namespace {

/// A task outside our PID namespace has the number 0, and cannot be asked about.
bool may_live(const Task& task) { return task.tid == 0 || kill(task.tid, 0) == 0 || errno != ESRCH; }

/// A program is not stopped for its stack. The call is somewhere between its last probe and the next.
void add_lines_after_last_probe(Call& call, const CallLog& log, const FollowedFunction& function) {
  const auto last = std::find_if(log.events.rbegin(), log.events.rend(),
                                 [&](const Event& event) { return event.site->function == &function; });
  const std::vector<Instruction>& instructions = function.flow().instructions;
  std::uint32_t instruction = last->site->instruction;
  std::vector<std::uint32_t> next = instructions[instruction].next;
  if (last->site->layout.branches) next = {next[last->header.branches & 1]};
  for (std::set<std::uint32_t> passed{instruction};; next = instructions[instruction].next) {
    if (instructions[instruction].is_call() || instructions[instruction].is_tail_call)
      call.candidates.push_back(decision_of(function.image(), site_of_instruction(function.code, instruction)));
    if (next.size() != 1 || next.front() == function_exit) break;
    instruction = next.front();
    if (function.path_probes->is_watched(instruction) || !passed.insert(instruction).second) break;
  }
  call.remarks.emplace_back("It is still under way, or an exception or longjmp has left it.");
  if (call.candidates.size() == 1 && next.size() == 1) {
    call.path = std::exchange(call.candidates, {});
    call.cause = Call::Cause::computed;
  } else if (next.size() == 1 && !call.candidates.empty()) {
    call.caveats.emplace_back("It is in the call on one of these lines:");
  } else {
    call.candidates.clear();
    call.path = {decision_of(function.image(), site_of_instruction(function.code, last->site->instruction))};
    call.caveats.emplace_back("That is the last line that it was seen on.");
  }
}

}  // namespace

void UnreturnedCalls::look_at_threads() {
  waiting_.clear();
  for (const CallLog& log : follower_.open_calls()) {
    if (auto thread = look_at_thread(log.task.tid))
      waiting_.emplace(std::pair(log.task.tid, log.task.time_ns), std::move(*thread));
  }
}

std::vector<ImageAddress> UnreturnedCalls::calls_from(const CallLog& log, const WaitingThread& thread) const {
  const Event& entry = log.events.front();
  const FollowedFunction& function = *entry.site->function;
  std::vector<ImageAddress> calls = calls_in_stack(workspace_, thread.kernel_stack);
  auto first = std::ranges::find_if(calls, [&](const ImageAddress& call) {
    return call.image == &function.image() &&
           function.image().symbols().function_at(call.address) == function.entry.position.symbol;
  });
  // After a tail call, only the place that it will return to is left of it.
  if (first == calls.end()) {
    first = std::ranges::find_if(calls, [&](const ImageAddress& call) {
      return workspace_.to_runtime(*call.image, call.address + 1) == RuntimeAddress{entry.header.value};
    });
    if (first != calls.end()) ++first;
  }
  calls.erase(calls.begin(), first);
  return calls;
}

Result<CallAccount> UnreturnedCalls::close_run(const Tracer& tracer,
                                               const std::function<void(PendingCall)>& on_pending) {
  CallAccount account{.has_earlier_calls = !tracer.scope().command.empty()};
  std::uint64_t unseen_ends = TRY(follower_.replaced_calls());
  for (const CallLog& log : follower_.open_calls()) {
    if (log.events.empty() || !log.events.front().site->is_entry) continue;  // Its start was counted as lost.
    const FollowedFunction& function = *log.events.front().site->function;
    const bool is_in_kernel = function.image().is_in_kernel();
    const auto thread = waiting_.find({log.task.tid, log.task.time_ns});
    const bool has_stack = is_in_kernel && thread != waiting_.end() && !thread->second.kernel_stack.empty();
    std::vector<ImageAddress> waits_in = has_stack ? calls_from(log, thread->second) : std::vector<ImageAddress>();
    const auto may_be_in_it = [&] {
      return may_live(log.task) &&
             (!is_in_kernel || tracer.diversions().obstacle_to_following(function.entry.position.symbol_name).empty());
    };
    if (has_stack ? waits_in.empty() : !may_be_in_it()) {
      ++unseen_ends;
      continue;
    }
    ++account.pending;
    const std::uint64_t duration_ns = tracer.stopped_ns() - std::min(tracer.stopped_ns(), log.task.time_ns);
    if (duration_ns <= wanted_.slower_than_ns.value_or(0)) continue;
    Call call{.function = function.name(),
              .task = log.task,
              .arguments = log.events.front().values(argument_tag),
              .duration_ns = duration_ns,
              .pending = true,
              .knows_off_cpu = false};
    add_waiting_lines(call, waits_in);
    if (!is_in_kernel) add_lines_after_last_probe(call, log, function);
    if (is_in_kernel && waits_in.empty()) call.caveats.emplace_back(was_not_seen_waiting);
    on_pending({std::move(call), std::move(waits_in)});
  }
  // A program's call may be left by an exception, longjmp or exit. Then it has not failed, but it may have been slow.
  const bool is_of_kernel = follower_.roots().front()->image().is_in_kernel();
  if (unseen_ends != 0 && (is_of_kernel || wanted_.slower_than_ns))
    account.gaps.push_back(compose("The end of {} was not seen.", counted(unseen_ends, "call")));
  return account;
}

}  // namespace probeline
