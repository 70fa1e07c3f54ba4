#include "calls/investigation.h"

#include "base/report.h"
#include "calls/look_ahead.h"
#include "calls/roots.h"
#include "calls/time_chain.h"
#include "session/live_sites.h"

namespace probeline {
namespace {

constexpr unsigned default_depth = 32;
constexpr unsigned most_runs = 12;
constexpr std::size_t most_kept_calls = 10000;
constexpr std::uint32_t stack_site = 1;

// In eighths of the budget. A command that can be run again needs few guesses, and each probe takes time.
constexpr std::size_t first_look = 3;
constexpr std::size_t later_look = 1;

bool is_of(const Call& call, const FailedCalls& failure) {
  return call.system_call == failure.system_call && call.returned.text == failure.returned.text;
}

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

std::size_t Investigation::budget() const { return 2 * probes_per_allowed_site * options_.max_probes; }

Result<void> Investigation::open_tracer() {
  constexpr std::uint64_t samples_of_a_call = 16;
  tracer_ = TRY(Tracer::open(scope_, workspace_.options(), ring_for_journals));
  Journal::Features features{.has_callees = depth_ != 0, .is_timed = wanted_.slower_than_ns.has_value()};
  if (wanted_.slower_than_ns && depth_ != 0 && subjects_.front().function->image().is_in_kernel())
    features.sample_period_ns =
        std::clamp<std::uint64_t>(*wanted_.slower_than_ns / samples_of_a_call, 1'000'000, 10'000'000);
  TRY(follower_.start(*tracer_, features));
  if (why_.stack) stacks_.emplace(TRY(HitStacks::open(workspace_, *why_.stack, scope_.pid)));
  if (failures_) TRY(failures_->attach(workspace_, *tracer_));
  tracer_->while_running([this] {
    if (!why_.rerun && failure_) failure_ = deepen().map([](bool /*has_added*/) {});
  });
  return {};
}

Result<void> Investigation::attach(const Subject& subject) {
  const auto emit_stack = [this](bpf::SiteProgram& program) {
    const bpf::Label is_lost = program.label();
    std::uint32_t size = sizeof(RecordHeader);
    stack_layout_.emplace(*why_.stack, program.is_user(), size);
    tracer_->emit_reserve(program, size, is_lost);
    emit_header(program, stack_site);
    stack_layout_->emit(program);
    Tracer::emit_submit(program);
    program.place(is_lost);
  };
  return follower_.add_root(*subject.function, subject.wanted, why_.stack ? emit_stack : Follower::Extra());
}

Result<void> Investigation::add_subjects(std::vector<Subject> subjects) {
  std::vector<FollowedFunction*> roots;
  const std::size_t first = subjects_.size();
  std::ranges::move(subjects, std::back_inserter(subjects_));
  if (!tracer_) TRY(open_tracer());
  for (std::size_t index = first; index < subjects_.size(); ++index) {
    TRY(attach(subjects_[index]));
    probes_ += follower_.cost_of(*subjects_[index].function);
    const Subject::Question question = subjects_[index].question;
    if (question == Subject::Question::result || question == Subject::Question::time)
      roots.push_back(subjects_[index].function);
  }
  TRY(add_callees({}, roots, budget() / 8 * (why_.rerun || failures_ ? later_look : first_look)));
  return {};
}

/// `needed` come first. Then `spare` probes go to guesses below them and below `known`.
Result<bool> Investigation::add_callees(const std::vector<FollowedFunction*>& needed,
                                        const std::vector<FollowedFunction*>& known, std::size_t spare) {
  std::vector<FollowedFunction*> added;
  for (FollowedFunction* function : needed) {
    if (function->has_probes() || std::ranges::count(added, function) != 0) continue;
    if (probes_ + follower_.cost_of(*function) <= budget()) {
      probes_ += follower_.cost_of(*added.emplace_back(function));
    } else if (!std::exchange(has_said_budget_, true)) {
      warn(workspace_.options(), "The budget of {} probes has no room for {}.", budget(), function->name(),
           Advice{"Allow more with", Control::max_probes, std::to_string(2 * options_.max_probes)});
    }
  }
  std::vector<FollowedFunction*> from = known;
  std::ranges::copy(added, std::back_inserter(from));
  // In the kernel, time is followed by stacks. Half of the budget is kept for what calls will show to be needed.
  if (!from.empty() && !(wanted_.slower_than_ns && from.front()->image().is_in_kernel())) {
    const auto value = wanted_.slower_than_ns
                           ? std::nullopt
                           : std::optional(wanted_.returns.value_or(WantedReturn{.is_any_error = true}));
    for (FollowedFunction* guess :
         look_ahead(follower_, from, value, depth_, std::min(spare, budget() / 2 - std::min(budget() / 2, probes_)))) {
      if (std::ranges::count(added, guess) == 0) probes_ += follower_.cost_of(*added.emplace_back(guess));
    }
  }
  for (const FollowedFunction* function : added)
    detail(workspace_.options(), "Following {}", function->entry.position.symbol_name);
  TRY(follower_.add_callees(added));
  std::ranges::copy(added, std::back_inserter(callees_));
  return !added.empty();
}

/// Watches the system calls whose failures are to be explained. While the command runs on, those are the ones that
/// `returns` picks, or that keep failing.
Result<bool> Investigation::pick_failures() {
  if (failures_->failures().empty()) return false;
  if (why_.rerun && !wanted_.returns && !last_failure_) last_failure_ = failures_->failures().back();
  bool has_added = false;
  for (const FailedCalls& failure : std::vector(failures_->failures())) {
    const auto error = static_cast<std::int64_t>(failure.returned.number);
    const bool is_picked = wanted_.returns ? wanted_.returns->holds_for(error)
                           : last_failure_
                               ? failure.system_call == last_failure_->system_call &&
                                     failure.returned.number == last_failure_->returned.number
                               : failure.system_call == failures_->failures().back().system_call && failure.count > 1;
    if (!is_picked || failure.system_call.empty() || probes_ > budget() / 2 ||
        std::ranges::count(subjects_, failure.system_call, &Subject::system_call) != 0)
      continue;
    WantedCalls wanted = wanted_;
    if (last_failure_) wanted.returns = {Relation::equal, error};
    std::vector<Subject> subjects =
        TRY(find_subjects(workspace_, follower_, {{}, failure.system_call}, true, scope_, wanted, options_));
    subjects.resize(1);
    if (subjects.front().function->has_probes()) continue;
    TRY(add_subjects(std::move(subjects)));
    has_added = true;
  }
  return has_added;
}

Result<bool> Investigation::deepen() {
  const bool has_picked = failures_ && TRY(pick_failures());
  const bool has_added =
      !needed_.empty() && TRY(add_callees(std::exchange(needed_, {}), {}, budget() / 8 * later_look / 2));
  return has_picked || has_added;
}

void Investigation::report(RecordedCall answer) {
  path_numbers_.assign(answer.call);
  on_call_(answer.call);
  if (!recorder_) return;
  recorder_->note_stack(answer.call.stack);
  recorder_->add(std::move(answer));
}

void Investigation::take(const CallLog& log) {
  const Subject& subject = *std::ranges::find(subjects_, log.root().function, &Subject::function);
  const auto stack = stack_by_thread_.extract(log.task.tid);
  for (auto& [call, wanted] : answer(workspace_, follower_, subject, log, depth_)) {
    if (stack) std::tie(call.stack, call.stack_problem) = std::tie(stack.mapped().stack, stack.mapped().stack_problem);
    ++call_count_;
    if (failures_ && !wanted_.returns) {
      std::erase_if(
          kept_, [&call = call](const RecordedCall& earlier) { return earlier.call.system_call == call.system_call; });
      if (why_.rerun) needed_.clear();
    }
    std::ranges::copy(wanted, std::back_inserter(needed_));
    const bool waits = (why_.rerun || (failures_ && !wanted_.returns)) && kept_.size() < most_kept_calls;
    RecordedCall answered{std::move(call), logs_ ? logs_->record(log, subject.question, depth_) : std::nullopt};
    waits ? kept_.push_back(std::move(answered)) : report(std::move(answered));
  }
}

void Investigation::take(const Record& record) {
  if (record.site == FailureWatch::site) {
    if (!has_listed_failures_) failures_->take(record);
  } else if (record.site == stack_site) {
    Hit& hit = stack_by_thread_[record.task.tid] = {.task = record.task};
    stacks_->fill(hit, *stack_layout_, record.bytes, subjects_.front().function->image(), nullptr);
  } else if (const auto log = follower_.take(record)) {
    take(*log);
  }
}

void Investigation::report_kept() {
  if (failures_ && why_.on_failures) why_.on_failures(failures_->failures());
  if (failures_ && recorder_) recorder_->add(failures_->failures());
  if (failures_ && !wanted_.returns)
    std::erase_if(kept_, [&](const RecordedCall& kept) { return !is_of(kept.call, failures_->failures().back()); });
  for (RecordedCall& kept : std::exchange(kept_, {})) report(std::move(kept));
}

bool Investigation::may_run_again() {
  const Result<void> possible =
      input_ ? tracer_->await_command().and_then([&] { return input_->check(); }) : fail(input_.error());
  if (!possible) warn(workspace_.options(), "The command is not run again. {}", possible.error());
  return possible.has_value();
}

Result<void> Investigation::restart(const Tracer::Listener& listener) {
  if (subjects_.front().function->image().is_in_kernel()) return tracer_->restart_command();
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
    has_listed_failures_ = true;
    TRY(Result<void>(failure_));
    const bool may_learn_more = !needed_.empty() || (failures_ && !failures_->failures().empty());
    if (!why_.rerun || runs == most_runs || !tracer_->has_run_out() || !may_learn_more) return {};
    if (!may_run_again() || !TRY(deepen())) return {};
    TRY(restart(listener));
    input_->rewind();
    note(workspace_.options(), "Running the command again, with {}.", counted(probes_, "probe"));
    std::tie(kept_, call_count_) = std::pair(std::vector<RecordedCall>(), 0U);
  }
}

Result<TraceSummary> Investigation::run(const Request& subject, bool may_be_system_call) {
  if (why_.rerun && scope_.command.empty()) return fail(ErrorKind::invalid, "There is no command to run again.");
  if (why_.rerun) input_ = CommandInput::watch(surroundings_for(scope_).descriptors);
  // Where it is known that there is only one run, that one gets more probes.
  if (!input_ && !may_run_again()) why_.rerun = false;
  recorder_ = TRY(Recorder::open(workspace_, scope_));
  if (recorder_) logs_.emplace(*recorder_, follower_);
  if (subject.spec.empty()) {
    if (scope_.command.empty() && scope_.pid == 0 && scope_.comm.empty())
      return fail(ErrorKind::invalid,
                  "Name a function, a system call or a line; or else a command or a process, for its failures.");
    if (wanted_.slower_than_ns || wanted_.condition)
      return fail(ErrorKind::invalid, "A time or a condition needs the name of a system call or a function.");
    failures_.emplace();
    TRY(open_tracer());
  } else {
    TRY(add_subjects(
        TRY(find_subjects(workspace_, follower_, subject, may_be_system_call, scope_, wanted_, options_))));
  }
  const Tracer::Listener listener{.take = [this](const Record& record) { take(record); },
                                  .on_empty =
                                      [this](std::uint64_t time_ns) {
                                        if (stacks_) stacks_->catch_up(time_ns);
                                      },
                                  .count = [this] { return call_count_; }};
  // The end may come while probes are being added. What was seen until then is still the answer.
  if (const auto rounds = run_rounds(listener); !rounds && rounds.error().kind != ErrorKind::interrupted)
    return fail(rounds.error());
  // Removing the probes takes longer than all the rest, so the answer comes first.
  report_kept();
  if (scope_.on_idle) scope_.on_idle();
  failures_.reset();
  TraceSummary summary = finished_run_.value_or(TRY(tracer_->finish(listener)));
  report_kept();
  if (recorder_) recorder_->finish(summary);
  return summary;
}

}  // namespace probeline
