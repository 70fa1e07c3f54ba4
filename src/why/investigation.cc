#include "why/investigation.h"

#include "base/report.h"
#include "follow/roots.h"
#include "trace/tracepoints.h"
#include "why/completion_answers.h"
#include "why/drop_answers.h"
#include "why/outcome_answers.h"
#include "why/time_chain.h"

namespace probeline {
namespace {

constexpr unsigned default_depth = 32;
constexpr unsigned most_runs = 12;
constexpr std::size_t most_kept_calls = 10000;

}  // namespace

Investigation::Investigation(Workspace& workspace, const TraceScope& scope, const WhyOptions& why,
                             const WantedCalls& wanted, const ProbeOptions& options,
                             const std::function<void(const Call&)>& on_call)
    : workspace_(workspace),
      scope_(scope),
      why_(why),
      wanted_(wanted),
      options_(options),
      on_call_(on_call),
      depth_(why.calls.depth.value_or(default_depth)),
      follower_(workspace, [this](FollowedFunction& function) {
        plan_why(follower_, function, wanted_.slower_than_ns.has_value());
      }) {}

Result<void> Investigation::watch_causes(const std::string& system_call) {
  if (kernel_ || (!lists_failures_ && !subjects_.front().function->image().is_in_kernel())) return {};
  auto kernel = KernelState::open(workspace_);
  if (!kernel) {
    note(workspace_.options(), "Other parties, rules and limits are not named. {}", kernel.error());
    return {};
  }
  kernel_ = std::move(*kernel);
  if (wanted_.slower_than_ns) chains_ = WaitChains::attach(*kernel_, *tracer_, *wanted_.slower_than_ns);
  if (wanted_.slower_than_ns && system_call.empty()) return {};
  const bool has_parameters = !system_call.empty() && system_call != netlink;
  causes_.emplace(*kernel_, has_parameters ? subjects_.front().function->arguments : std::vector<Reading>());
  if (lists_failures_ || (!wanted_.slower_than_ns && has_parameters && StoredErrors::concern(system_call)))
    causes_->watch_stored_errors(*tracer_);
  if (!lists_failures_) return {};
  events_ = std::make_unique<CompletionAnswers>(*kernel_, follower_, depth_,
                                                [this](const CallOutcome& outcome, Finding finding) {
                                                  if (wanted_.returns && !wanted_.returns->holds_for(outcome.result))
                                                    return;
                                                  system_calls_->list(outcome);
                                                  deliver(std::move(finding), nullptr);
                                                });
  TRY(events_->attach(*tracer_));
  return wanted_.returns ? Result<void>() : signals_.emplace(*kernel_, *tracer_).attach();
}

Result<void> Investigation::watch_drops() {
  if (wanted_.returns || wanted_.slower_than_ns || why_.stack)
    return fail(ErrorKind::invalid, "A dropped packet has no result, time or stack of a task to ask for.");
  kernel_ = TRY(KernelState::open(workspace_));
  TRY(open_tracer());
  events_ = std::make_unique<DropAnswers>(*kernel_, follower_, wanted_, depth_,
                                          [this](Finding finding) { deliver(std::move(finding), nullptr); });
  return events_->attach(*tracer_);
}

Result<void> Investigation::watch_system_calls(const std::string& name) {
  tracer_->keep_hits_of_interrupts();
  outcomes_.emplace(workspace_, follower_, subjects_, !lists_failures_, wanted_.slower_than_ns.has_value(), depth_);
  const Ledger::Plan plan{name, lists_failures_ ? nullptr : subjects_.front().function,
                          lists_failures_ ? WantedCalls().or_any_error() : wanted_.or_any_error(),
                          causes_ ? &causes_->at_system_call : nullptr};
  const SystemCallWatch::Listener listener{
      [this](const SettledCall& call) { take(call); },
      [this](const CallOutcome& outcome, const WaitingThread* thread) {
        answers_->add(pending_.with_cause(outcomes_->of_pending(outcome, thread)));
      },
      [this](const CallOutcome& outcome) { return outcomes_->precedes_its_log(outcome); }};
  const bool has_netlink = std::ranges::count(subjects_, netlink, &Subject::system_call) != 0;
  return system_calls_.emplace(workspace_, *tracer_, plan, listener).attach(lists_failures_ || has_netlink);
}

Result<void> Investigation::open_tracer() {
  constexpr std::uint64_t samples_of_a_call = 16;
  tracer_ = TRY(Tracer::open(scope_, workspace_.options(), ring_for_journals));
  Journal::Features features{.has_callees = depth_ != 0, .is_timed = wanted_.slower_than_ns.has_value()};
  if (wanted_.slower_than_ns && depth_ != 0 && subjects_.front().function->image().is_in_kernel())
    features.sample_period_ns =
        std::clamp<std::uint64_t>(*wanted_.slower_than_ns / samples_of_a_call, 1'000'000, 10'000'000);
  const std::string system_call = subjects_.empty() ? "" : subjects_.front().system_call;
  // A system call that is newer than our table of numbers is followed as a function.
  features.has_ledger = lists_failures_ || system_call == netlink || host_system_calls().knows(system_call);
  if (!wanted_.slower_than_ns) follower_.keep_registers();
  TRY(follower_.start(*tracer_, features));
  tracer_->when_dropping([this](const void* owner) { note_drop(owner); });
  if (why_.stack) stacks_.emplace(TRY(HitStacks::open(workspace_, *why_.stack, scope_.pid)));
  TRY(watch_causes(system_call));
  if (features.has_ledger) TRY(watch_system_calls(system_call));
  tracer_->while_running([this] {
    // Each run is as short as the command, and needs all that the last one has asked for.
    if (why_.rerun) tracer_->excuse_overhead_for(std::chrono::seconds(1));
    if (why_.rerun || !failure_) return;
    failure_ = adjust_probes();
    follower_.breakpoints().renew(scope_);
  });
  return {};
}

bool Investigation::has_enough_answers() const { return scope_.max_hits != 0 && answers_->count() >= scope_.max_hits; }

void Investigation::deliver(Finding finding, const CallLog* log) {
  using Hold = AnswerQueue::Hold;
  if (has_enough_answers()) return;
  const bool wants_only_last = lists_failures_ && !wanted_.returns;
  if (wants_only_last && why_.rerun && (log != nullptr || !finding.call.chain.empty())) needed_.clear();
  note_wants(finding, log != nullptr);
  if (finding.wanted_breakpoints && log != nullptr && depth_ != 0)
    follower_.breakpoints().ask(*finding.wanted_breakpoints, *log);
  if (chains_) chains_->explain(finding.call);
  RecordedCall answered{std::move(finding.call)};
  if (logs_ && log != nullptr) answered.log = logs_->record(*log, subject_of(subjects_, *log).question, depth_);
  if (why_.rerun && answers_->held() == most_kept_calls) {
    warn(workspace_.options(), "The command is not run again. It makes over {} such calls, which are not held back.",
         most_kept_calls);
    why_.rerun = false;
    answers_->release();
  }
  answers_->add(std::move(answered), wants_only_last ? Hold::until_next_of_its_kind
                                     : why_.rerun    ? Hold::yes
                                                     : Hold::no);
}

void Investigation::take(CallLog log) {
  if (auto hit = stack_by_thread_.extract(log.task.tid)) {
    log.stack = std::move(hit.mapped().stack);
    log.stack_problem = std::move(hit.mapped().stack_problem);
    if (log.root().function->is_unprobed) drop_frames_of_tracing(log.stack);
  } else if (why_.stack) {
    log.stack_problem = "There was no room for the stack.";
  }
  const Subject& subject = subject_of(subjects_, log);
  if (subject.question == Subject::Question::event) return events_->take(std::move(log));
  if (system_calls_ && subject.question != Subject::Question::netlink_error) return system_calls_->take(std::move(log));
  const auto state = state_by_thread_.extract(log.task.tid);
  for (Finding& finding : answer(workspace_, follower_, subject, log, depth_)) {
    if (state) causes_->explain(finding.call, finding.grounds, state.mapped(), log.task.time_ns);
    if (system_calls_) system_calls_->forget_reply(finding.call);
    deliver(std::move(finding), &log);
  }
}

void Investigation::take(const SettledCall& settled) {
  const auto& [outcome, log] = settled;

  if (lists_failures_ && wanted_.returns && !wanted_.returns->holds_for(outcome.result)) return;
  Finding finding = outcomes_->of_ended(settled, error_sites_ ? &*error_sites_ : nullptr, tracer_->diversions());
  if (causes_ && outcome.start == CallOutcome::Start::denied) {
    causes_->explain_denied(finding.call, outcome.task_state);
  } else if (causes_) {
    causes_->explain(finding.call, finding.grounds, outcome.task_state, outcome.end_ns);
  }
  if (!log && outcome.can_be_followed()) {
    // It is in the list of failures, and the next such call will tell more.
    if (lists_failures_ && !outcomes_->was_watched(outcome) && finding.call.reason.empty()) return;
    if (outcome.is_compat && tried_system_calls_.emplace(outcome.system_call, true).second)
      needed_for_compat_.insert(outcome.system_call);
  }
  if (why_.stack && !log) finding.call.stack_problem = "No probe took its stack.";
  deliver(std::move(finding), log ? &*log : nullptr);
}

void Investigation::take(const Record& record) {
  if (SystemCallWatch::owns(record)) {
    system_calls_->take(record);
  } else if (events_ && events_->owns(record)) {
    events_->take(record);
  } else if (record.site == ErrorSiteWatch::site) {
    error_sites_->take(record);
  } else if (ScheduleWatch::owns(record)) {
    chains_->take(record);
  } else if (record.site == task_state_site) {
    state_by_thread_[record.task.tid] = causes_->at_return.decode(record.bytes.subspan(sizeof(RecordHeader)));
  } else if (record.site == FatalSignals::site) {
    if (deaths_.size() < most_kept_calls) deaths_.push_back(signals_->explain(record));

  } else if (record.site == stack_site) {
    Hit& hit = stack_by_thread_[record.task.tid] = {.task = record.task};
    stacks_->fill(hit, *stack_layout_, record.bytes, subjects_.front().function->image(), nullptr);
  } else if (auto log = follower_.take(record)) {
    take(std::move(*log));
  }
}

bool Investigation::skip(const Record& record) {
  if (SystemCallWatch::owns(record)) return system_calls_->skip(record);
  if (record.site == ErrorSiteWatch::site) error_sites_->skip(record);
  if (ScheduleWatch::owns(record)) return false;
  if (record.site == FatalSignals::site || (events_ && events_->owns(record))) return true;
  return !system_calls_ && !events_ && record.site != stack_site && record.site != task_state_site &&
         Journal::Part(record).kind == Journal::Part::Kind::last;
}

void Investigation::look_at_threads() {
  if (!system_calls_ && events_) return;
  system_calls_ ? system_calls_->look_at_threads() : unreturned_.look_at_threads();
  if (kernel_)
    pending_.look_at(*kernel_, system_calls_ ? system_calls_->waiting_threads() : unreturned_.waiting_threads());
}

Result<void> Investigation::close_run() {
  if (events_) events_->catch_up(UINT64_MAX);
  if (system_calls_) {
    outcomes_->read_open_journals();
    system_calls_->close_run();
    account_ = TRY(system_calls_->account());
  } else if (!events_) {
    account_ = TRY(unreturned_.close_run(
        *tracer_, [this](PendingCall call) { answers_->add(pending_.with_cause(std::move(call))); }));
  }
  // The user has all the answers that were asked for.
  if (has_enough_answers()) answers_->drop_pending();
  return {};
}

void Investigation::complete_account(TraceSummary& summary) const {
  std::vector<std::string>& gaps = summary.calls.emplace(account_).gaps;
  if (summary.lost != 0) gaps.push_back(compose("{} lost.", counted(summary.lost, "call was", "calls were")));
  if (events_) std::ranges::move(events_->gaps(), std::back_inserter(gaps));
  // The ledger depends on no kprobe, but the watch on netlink does.
  if (system_calls_ && !system_calls_->watches_netlink()) return;
  if (summary.missed.value_or(0) != 0)
    gaps.push_back(compose("The kernel skipped {}.", counted(*summary.missed, "hit")));
  if (!summary.missed) gaps.emplace_back("This kernel does not tell whether it skipped a probe.");
  std::ranges::copy(summary.blind_spots, std::back_inserter(gaps));
  if (std::ranges::any_of(follower_.roots(), &FollowedFunction::has_unprobed_copies))
    gaps.emplace_back("It may have copies that got no probes.");
  sort_unique(gaps);
}

/// Then that is the failure, and not whichever call failed last. A shell passes a death on in its exit status.
bool Investigation::has_died() const {
  return std::ranges::any_of(deaths_, [&](const Call& death) {
    return death.task.pid == scope_.pid || death.signal == name_of_signal(tracer_->command_status().value_or(0) - 128);
  });
}

void Investigation::report_failures() {
  std::vector<FailedCalls> failures;
  for (const ListedFailure& failure : system_calls_->failures()) failures.push_back(failure.calls);
  if (why_.on_failures) why_.on_failures(failures);
  if (recorder_) recorder_->add(failures);
  if (wanted_.returns) return;
  if (has_died() && !last_failure_) return answers_->keep_only({});
  // The runs after the first were about its last failure, even if they have ended with another.
  const auto is_followed = [&](const FailedCalls& one) { return kind_of(one) == kind_of(*last_failure_); };
  if (last_failure_ && std::ranges::any_of(failures, is_followed)) return answers_->keep_only(*last_failure_);
  if (last_failure_)
    warn(workspace_.options(),
         "The last failure of the command's first run was {} = {}. Its last run had no such failure.",
         last_failure_->system_call, last_failure_->returned.text);
  if (!failures.empty()) answers_->keep_only(failures.back());
}

bool Investigation::may_run_again() {
  const Result<void> possible =
      input_ ? tracer_->await_command().and_then([&] { return input_->check(); }) : fail(input_.error());
  if (!possible) warn(workspace_.options(), "The command is not run again. {}", possible.error());
  return possible.has_value();
}

Result<void> Investigation::restart(const Tracer::Listener& listener) {
  if (subjects_.empty() || subjects_.front().function->image().is_in_kernel()) {
    follower_.breakpoints().release();
    return tracer_->restart_command().map([&] { follower_.breakpoints().renew_in_command(tracer_->command_pid()); });
  }
  // Uprobes stay with the process that they were put into.
  finished_run_ = TRY(tracer_->finish(listener));
  TRY(open_tracer());
  for (const Subject& subject : subjects_) TRY(attach(subject));
  TRY(follower_.add_callees(callees_));
  finished_run_.reset();
  return {};
}

Result<void> Investigation::run_rounds(const Tracer::Listener& listener) {
  for (unsigned runs = 1;; ++runs) {
    TRY(tracer_->run(listener));
    TRY(close_run());
    TRY(Result<void>(failure_));
    const bool needs_breakpoints = follower_.breakpoints().has_request();
    const bool may_learn_more = needs_breakpoints || !needed_.empty() || !needed_for_compat_.empty() ||
                                (events_ && !events_->wanted.empty()) ||
                                (lists_failures_ && !system_calls_->failures().empty());
    if (has_died() && !last_failure_) return {};
    if (!why_.rerun || runs == most_runs || !tracer_->has_run_out() || !may_learn_more) return {};
    if (!may_run_again() || (!TRY(deepen()) && !needs_breakpoints)) return {};
    TRY(restart(listener));
    input_->rewind();
    note(workspace_.options(), "Running the command again, with {}.", counted(probes_, "probe"));
    answers_->start_next_run();
    deaths_.clear();
    TRY(follower_.forget_open_calls());
    if (system_calls_) TRY(system_calls_->start_next_run());
  }
}

Result<TraceSummary> Investigation::run(const Request& subject) {
  if (why_.rerun && scope_.command.empty()) return fail(ErrorKind::invalid, "There is no command to run again.");
  if (why_.rerun) input_ = CommandInput::watch(surroundings_for(scope_).descriptors);
  // Where it is known that there is only one run, that one gets more probes.
  if (!input_ && !may_run_again()) why_.rerun = false;
  recorder_ = TRY(Recorder::open(workspace_, scope_));
  answers_.emplace(on_call_, recorder_.get());
  if (recorder_) logs_.emplace(*recorder_, follower_);
  if (subject.spec.empty()) {
    if (scope_.has_all_tasks())
      return fail(ErrorKind::invalid,
                  "Name a function, a system call or a line; or else a command or a process, for its failures.");
    if (wanted_.condition)
      return fail(ErrorKind::invalid, "A condition needs the name of a system call or a function.");
    lists_failures_ = true;
    TRY(open_tracer());
  } else if (subject.spec == drop && subject.target.name.empty()) {
    TRY(watch_drops());
  } else {
    TRY(add_subjects(TRY(find_subjects(workspace_, follower_, subject, true, scope_, wanted_, options_))));
  }
  const Tracer::Listener listener{.take = [this](const Record& record) { take(record); },
                                  .on_empty =
                                      [this](std::uint64_t time_ns) {
                                        if (stacks_) stacks_->catch_up(time_ns);
                                        if (system_calls_) system_calls_->catch_up(time_ns);
                                        if (events_) events_->catch_up(time_ns);
                                      },
                                  .count = [this] { return answers_->count(); },
                                  .before_stop = [this] { look_at_threads(); },
                                  .skip = [this](const Record& record) { return skip(record); }};
  // The end may come while probes are being added. What was seen until then is still the answer.
  if (const auto rounds = run_rounds(listener); !rounds && rounds.error().kind != ErrorKind::interrupted)
    return fail(rounds.error());
  follower_.breakpoints().release();
  // Removing the probes takes longer than all the rest, so the answer comes first.
  if (lists_failures_) report_failures();
  for (Call& death : std::exchange(deaths_, {})) answers_->add({std::move(death)}, AnswerQueue::Hold::no);
  answers_->release();
  if (scope_.on_idle) scope_.on_idle();
  if (!dropped_.empty())
    warn(workspace_.options(), "Probes were dropped for their cost in {}.",
         list_some({dropped_.begin(), dropped_.end()}, 12));
  TraceSummary summary = finished_run_.value_or(TRY(tracer_->finish(listener)));
  answers_->release();
  summary.hits = answers_->count();
  complete_account(summary);
  if (recorder_) recorder_->finish(summary);
  return summary;
}

}  // namespace probeline
