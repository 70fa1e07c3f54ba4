#include "why/outcome_answers.h"

#include "why/call_arguments.h"
#include "why/sparse_logs.h"

namespace probeline {
namespace {

using Start = CallOutcome::Start;
using End = CallOutcome::End;

std::vector<std::string> remarks_on(const CallOutcome& outcome, bool is_timed, bool has_lines) {
  std::vector<std::string> remarks;
  if (outcome.is_compat) remarks.emplace_back("It came through the 32-bit interface.");
  if (outcome.start == Start::before_trace && is_timed)
    remarks.emplace_back("It began before the trace, so it took longer than this.");
  if (outcome.restarts != 0)
    remarks.push_back(fmt::format(
        "Signals interrupted it, and the kernel restarted it {}.{}", counted(outcome.restarts, "time"),
        is_timed && has_lines && outcome.end != End::pending ? " The lines are those of its longest part." : ""));
  if (outcome.end == End::returned && outcome.result == -EINTR) remarks.emplace_back("A signal interrupted it.");
  if (outcome.end == End::killed) remarks.emplace_back("It never returned: a signal ended its task.");
  if (outcome.end == End::abandoned)
    remarks.emplace_back("A signal interrupted it, and the handler was not seen to return to it.");
  return remarks;
}

std::string why_probes_may_miss(const FollowedFunction& entry, const Diversions& diversions) {
  const std::string& symbol = entry.entry.position.symbol_name;
  if (std::string obstacle = diversions.obstacle_to_following(symbol); !obstacle.empty()) return obstacle;
  if (entry.is_unprobed) return "Its path was not kept: there was no room for it.";
  if (entry.is_inlined_entry())
    return fmt::format("The probes in {} did not see it: the compiler has inlined that function in its caller.",
                       symbol);
  return fmt::format("Its path was not kept: there was no room for it, or it did not pass the probes in {}.", symbol);
}

}  // namespace

const Subject& subject_of(const std::deque<Subject>& subjects, const CallLog& log) {
  return *std::ranges::find(subjects, log.events.front().site->function, &Subject::function);
}

void take_ending(Call& answer, const Call& ending) {
  answer.task = ending.task;
  answer.system_call = ending.system_call;
  answer.returned = ending.returned;
  answer.duration_ns = ending.duration_ns;
  answer.knows_off_cpu = ending.knows_off_cpu;
  answer.remarks = ending.remarks;
}

const Subject* OutcomeAnswers::subject_for(const CallOutcome& outcome) const {
  const auto subject = std::ranges::find_if(subjects_, [&](const Subject& one) {
    return one.system_call == outcome.system_call && one.is_compat == outcome.is_compat;
  });
  if (subject != subjects_.end()) return &*subject;
  // The user may have typed the kernel's name for the call.
  return is_of_one_call_ && !outcome.is_compat ? &subjects_.front() : nullptr;
}

bool OutcomeAnswers::was_watched(const CallOutcome& outcome) const {
  const Subject* subject = subject_for(outcome);
  return subject != nullptr && subject->function->attached_ns < outcome.part_start_ns &&
         (!subject->wanted.returns || subject->wanted.returns->holds_for(outcome.result));
}

bool OutcomeAnswers::precedes_its_log(const CallOutcome& outcome) const {
  const Subject* subject = outcome.start == Start::seen ? subject_for(outcome) : nullptr;
  return subject != nullptr && subject->function->is_unprobed &&
         (outcome.end == End::interrupted || (outcome.end == End::returned && was_watched(outcome)));
}

Call OutcomeAnswers::call_of(const CallOutcome& outcome) const {
  const Subject* subject = outcome.can_be_followed() ? subject_for(outcome) : nullptr;
  const bool is_pending = outcome.end == End::pending;
  Call call{.function = subject != nullptr ? subject->function->name() : outcome.system_call,
            .task = outcome.task,
            .arguments = outcome.arguments,
            .system_call = outcome.system_call,
            .message = outcome.message,
            .pending = is_pending,
            .knows_off_cpu = false,
            .remarks = remarks_on(outcome, is_timed_, !subjects_.empty())};
  if (outcome.end == End::returned) call.returned = show_system_call_result(outcome.result);
  if (is_timed_ || is_pending) call.duration_ns = outcome.duration_ns();
  return call;
}

std::string OutcomeAnswers::why_no_log(const CallOutcome& outcome, const Diversions& diversions) {
  if (outcome.start == Start::denied) return "A seccomp filter denied it, before the kernel's code for it ran.";
  if (outcome.start == Start::before_trace_or_denied)
    return "It began before the trace, or a seccomp filter denied it.";
  if (outcome.start == Start::before_trace) return "It began before the trace, so its path was not seen.";
  if (outcome.bypasses_netlink_rcv_skb)
    return "It has no lines, since it did not pass through netlink_rcv_skb. Nor does any nftables batch, or the end of "
           "a dump.";
  const Subject* subject = subject_for(outcome);
  if (subject != nullptr && subject->function->is_dropped) {
    const std::string obstacle = diversions.obstacle_to_following(subject->function->entry.position.symbol_name);
    return obstacle.empty() ? "Its branches had no probes, for which successful calls would pay." : obstacle;
  }
  if (subject == nullptr || subject->function->attached_ns > outcome.part_start_ns)
    return "Its function had no probes yet.";
  const auto [reason, is_new] = reasons_for_misses_.try_emplace(subject->function);
  if (is_new) reason->second = why_probes_may_miss(*subject->function, diversions);
  return reason->second;
}

std::optional<Finding> OutcomeAnswers::infer(const CallOutcome& outcome, const ErrorSiteWatch& sites,
                                             const Diversions& diversions) {
  const bool is_plain = outcome.start == Start::seen && outcome.end == End::returned && outcome.result != -EINTR &&
                        !outcome.argument_words.empty();
  auto evidence = is_plain ? sites.evidence_of(outcome) : std::nullopt;
  const auto log =
      evidence ? sparse_log_of(workspace_, follower_, *subjects_.front().function, outcome, std::move(*evidence))
               : std::nullopt;
  if (!log) return std::nullopt;
  Finding finding = follow_result(follower_, *log, depth_);
  // The model is that of the kernel's file, so it says nothing of a function that was replaced.
  const auto is_diverted = [&](const FollowedFunction* function) {
    return !diversions.obstacle_to_following(function->entry.position.symbol_name).empty();
  };
  return std::ranges::any_of(finding.inferred, is_diverted) ? std::nullopt : std::optional(std::move(finding));
}

Finding OutcomeAnswers::of_ended(const SettledCall& call, const ErrorSiteWatch* sites, const Diversions& diversions) {
  Call ending = call_of(call.outcome);
  if (auto inferred = !call.log && sites != nullptr ? infer(call.outcome, *sites, diversions) : std::nullopt) {
    take_ending(inferred->call, ending);
    return std::move(*inferred);
  }
  if (!call.log) {
    ending.caveats.push_back(why_no_log(call.outcome, diversions));
    return {std::move(ending)};
  }
  const Subject& subject = subject_of(subjects_, *call.log);
  Finding finding = std::move(answer(workspace_, follower_, subject, *call.log, depth_).front());
  ending.knows_off_cpu = call.outcome.restarts == 0;
  take_ending(finding.call, ending);
  return finding;
}

void OutcomeAnswers::read_open_journals() {
  arguments_by_thread_.clear();
  for (const CallLog& log : follower_.open_calls()) {
    if (log.task.tid == 0 || log.events.empty() || !log.events.front().site->is_entry) continue;
    if (log.events.front().site->function->is_root && subject_of(subjects_, log).system_call != netlink)
      arguments_by_thread_[log.task.tid] = log.events.front().values(argument_tag);
  }
}

PendingCall OutcomeAnswers::of_pending(const CallOutcome& outcome, const WaitingThread* thread) const {
  PendingCall pending{call_of(outcome)};
  Call& call = pending.call;
  if (const auto arguments = arguments_by_thread_.find(outcome.task.tid); arguments != arguments_by_thread_.end())
    call.arguments = arguments->second;
  if (call.arguments.empty() && thread != nullptr && thread->system_call)
    call.arguments = arguments_in_registers(workspace_, follower_, outcome.system_call, *thread);
  if (thread != nullptr) pending.waits_in = calls_in_stack(workspace_, thread->kernel_stack);
  add_waiting_lines(call, pending.waits_in);
  if (pending.waits_in.empty()) call.caveats.emplace_back(was_not_seen_waiting);
  return pending;
}

}  // namespace probeline
