#include "why/slow_calls.h"

#include "causes/arguments.h"
#include "causes/failure.h"
#include "follow/roots.h"
#include "waits/wait_chains.h"
#include "why/answer_queue.h"
#include "why/call_arguments.h"
#include "why/outcome_answers.h"
#include "why/pending_causes.h"
#include "why/system_call_watch.h"

namespace probeline {
namespace {

/// A program asks for these when it has nothing to do. A futex that is no lock is where idle workers wait.
bool waits_by_design(std::string_view system_call, const WaitingThread& thread) {
  constexpr std::string_view names =
      "poll ppoll select pselect6 epoll_wait epoll_pwait epoll_pwait2 nanosleep clock_nanosleep pause rt_sigsuspend "
      "rt_sigtimedwait wait4 waitid accept accept4 io_getevents io_pgetevents io_uring_enter futex_wait futex_waitv "
      "restart_syscall";
  if (system_call == "futex") return !waits_for_futex_lock(thread.arguments[1], thread.arguments[2]);
  return std::ranges::count(split(names), system_call) != 0;
}

class SlowCalls {
 public:
  SlowCalls(Workspace& workspace, const TraceScope& scope, const WantedCalls& wanted, KernelState& kernel,
            Recorder* recorder, const std::function<void(const Call&)>& on_call)
      : workspace_(workspace), scope_(scope), wanted_(wanted), kernel_(kernel), answers_(on_call, recorder) {}

  Result<TraceSummary> run() {
    TRY(attach());
    const Tracer::Listener listener{
        .take =
            [this](const Record& record) {
              SystemCallWatch::owns(record) ? calls_->take(record) : chains_->take(record);
            },
        .count = [this] { return answers_.count(); },
        .before_stop =
            [this] {
              calls_->look_at_threads();
              pending_.look_at(kernel_, calls_->waiting_threads());
            },
        .skip = [this](const Record& record) { return SystemCallWatch::owns(record) && calls_->skip(record); }};
    TRY(tracer_->run(listener));
    calls_->close_run();
    if (has_enough_answers()) answers_.drop_pending();
    answers_.release();
    CallAccount account = TRY(calls_->account());
    TraceSummary summary = TRY(tracer_->finish(listener));
    if (summary.lost != 0) account.gaps.push_back(compose("{} lost.", counted(summary.lost, "call was", "calls were")));
    for (const auto& [name, count] : idle_) account.idle.push_back({name, count});
    summary.hits = answers_.count();
    summary.calls = std::move(account);
    return summary;
  }

 private:
  Result<void> attach() {
    tracer_ = TRY(Tracer::open(scope_, workspace_.options(), ring_for_journals));
    tracer_->keep_hits_of_interrupts();
    state_.add("root", {"task_struct", current_task()}, "fs.root");
    capture_descriptor(state_, kernel_.types, 0);
    for (std::size_t index = 0; index < WaitingThread().arguments.size(); ++index)
      state_.add_number(std::to_string(index), argument_of_system_call(index, 8));
    const SystemCallWatch::Listener listener{
        [this](const SettledCall& call) { take(call.outcome); },
        [this](const CallOutcome& outcome, const WaitingThread* thread) {
          if (!is_idle(outcome, thread != nullptr ? *thread : WaitingThread()))
            answers_.add(pending_.with_cause(outcomes_.of_pending(outcome, thread)));
        },
        [](const CallOutcome& /*outcome*/) { return false; }};
    TRY(calls_.emplace(workspace_, *tracer_, Ledger::Plan{"", nullptr, wanted_, &state_}, listener).attach(false));
    chains_ = WaitChains::attach(kernel_, *tracer_, *wanted_.slower_than_ns);
    return {};
  }

  bool has_enough_answers() const { return scope_.max_hits != 0 && answers_.count() >= scope_.max_hits; }

  /// It counts the call, if so.
  bool is_idle(const CallOutcome& outcome, const WaitingThread& thread) {
    if (!waits_by_design(outcome.system_call, thread)) return false;
    ++idle_[outcome.system_call];
    return true;
  }

  void take(const CallOutcome& outcome) {
    WaitingThread thread;
    for (std::size_t index = 0; index < thread.arguments.size(); ++index)
      thread.arguments.at(index) = outcome.task_state.number(std::to_string(index));
    if (has_enough_answers() || is_idle(outcome, thread)) return;
    Call call = outcomes_.call_of(outcome);
    // After an `execve`, the registers are the new program's.
    if (outcome.task_state.has("0") && !outcome.is_compat && !outcome.system_call.starts_with("execve")) {
      call.arguments = arguments_in_registers(workspace_, follower_, outcome.system_call, thread);
      describe_arguments(call, kernel_, outcome.task_state);
    }
    if (chains_) chains_->explain(call);
    answers_.add({std::move(call)}, AnswerQueue::Hold::no);
  }

  Workspace& workspace_;
  const TraceScope& scope_;
  const WantedCalls& wanted_;
  KernelState& kernel_;
  AnswerQueue answers_;
  Follower follower_{workspace_, [](FollowedFunction& /*function*/) {}};
  std::deque<Subject> no_subjects_;
  OutcomeAnswers outcomes_{workspace_, follower_, no_subjects_, false, true, 0};
  Capture state_{kernel_.types};
  PendingCauses pending_;
  std::map<std::string, std::uint64_t> idle_;
  std::optional<SystemCallWatch> calls_;
  std::unique_ptr<WaitChains> chains_;
  std::unique_ptr<Tracer> tracer_;
};

}  // namespace

Result<TraceSummary> explain_slow_calls(Workspace& workspace, const TraceScope& scope, const WantedCalls& wanted,
                                        const std::function<void(const Call&)>& on_call) {
  if (wanted.condition) return fail(ErrorKind::invalid, "A condition needs the name of a system call or a function.");
  const std::unique_ptr<KernelState> kernel = TRY(KernelState::open(workspace));
  const std::unique_ptr<Recorder> recorder = TRY(Recorder::open(workspace, scope));
  TraceSummary summary = TRY(SlowCalls(workspace, scope, wanted, *kernel, recorder.get(), on_call).run());
  if (recorder) recorder->finish(summary);
  return summary;
}

}  // namespace probeline
