// Which functions of a "why" get probes on their branches, within the budget.
#include "base/report.h"
#include "follow/look_ahead.h"
#include "session/live_sites.h"
#include "why/completion_answers.h"
#include "why/investigation.h"

namespace probeline {
namespace {

// In eighths of the budget. A command that can be run again needs few guesses, and each probe takes time.
constexpr std::size_t first_look = 3;
constexpr std::size_t later_look = 1;

}  // namespace

std::size_t Investigation::budget() const { return 2 * probes_per_allowed_site * options_.max_probes; }

Result<void> Investigation::attach(const Subject& subject) {
  const auto emit_stack = [this, &subject](bpf::SiteProgram& program) {
    const bpf::Label is_lost = program.label();
    std::uint32_t size = sizeof(RecordHeader);
    stack_layout_.emplace(*why_.stack, program.is_user(), size);
    tracer_->emit_reserve(program, size, is_lost, LossCause::path_only);
    emit_header(program, stack_site);
    stack_layout_->emit(program, !subject.function->is_unprobed);
    Tracer::emit_submit(program);
    program.place(is_lost);
  };
  const bool is_netlink = subject.question == Subject::Question::netlink_error;
  if (is_netlink) system_calls_->expect_netlink_logs();
  // The ledger takes the task's state for a system call.
  const bool needs_state = causes_ && subject.question != Subject::Question::event && (is_netlink || !system_calls_);
  // The ledger sees a system call's failures all the same, so its function is our choice and not the user's.
  tracer_->set_owner(system_calls_ && subject.question == Subject::Question::result ? subject.function : nullptr);
  auto added = follower_.add_root(*subject.function, subject.wanted, [=, this](bpf::SiteProgram& program) {
    if (why_.stack) emit_stack(program);
    if (!needs_state) return;
    const bpf::Label is_lost = program.label();
    tracer_->emit_reserve(program, sizeof(RecordHeader) + causes_->at_return.size(), is_lost, LossCause::path_only);
    emit_header(program, task_state_site);
    causes_->at_return.emit(program, sizeof(RecordHeader));
    Tracer::emit_submit(program);
    program.place(is_lost);
  });
  tracer_->set_owner(nullptr);
  return added;
}

Result<void> Investigation::add_subjects(std::vector<Subject> subjects) {
  std::vector<FollowedFunction*> roots;
  const std::size_t first = subjects_.size();
  std::ranges::move(subjects, std::back_inserter(subjects_));
  if (!tracer_) TRY(open_tracer());
  for (std::size_t index = first; index < subjects_.size(); ++index) {
    if (index == 0 && starts_with_error_sites()) {
      subjects_.front().function->is_root = true;
      follower_.note_drop(subjects_.front().function);
      probes_ += follower_.cost_of(*subjects_.front().function);
      TRY(watch_error_sites());
      continue;
    }
    TRY(attach(subjects_[index]));
    probes_ += follower_.cost_of(*subjects_[index].function);
    const Subject::Question question = subjects_[index].question;
    if (question == Subject::Question::result || question == Subject::Question::time)
      roots.push_back(subjects_[index].function);
  }
  TRY(add_callees({}, roots, budget() / 8 * (why_.rerun || lists_failures_ ? later_look : first_look)));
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

/// False if its function has probes already, or can take none.
Result<bool> Investigation::add_system_call(const std::string& name, bool is_compat, const WantedCalls& wanted) {
  OpenImage& kernel = *TRY(workspace_.open({}));
  TRY(workspace_.kernel().require_same_build(kernel));
  auto subjects = about_system_call(kernel, follower_, name, wanted, is_compat);
  if (!subjects || subjects->front().function->has_probes()) return false;
  subjects->resize(1);
  TRY(add_subjects(std::move(*subjects)));
  return true;
}

/// Watches the system calls whose failures are to be explained. While the command runs on, those are the ones that
/// `returns` picks, or that keep failing.
Result<bool> Investigation::pick_failures() {
  const std::vector<ListedFailure> failures = system_calls_->failures();
  if (failures.empty()) return false;
  if (why_.rerun && !wanted_.returns && !last_failure_) last_failure_ = failures.back().calls;
  bool has_added = false;
  for (const auto& [failure, is_compat, can_be_followed] : failures) {
    const auto error = static_cast<std::int64_t>(failure.returned.number);
    const bool is_picked = wanted_.returns ? wanted_.returns->holds_for(error)
                           : last_failure_
                               ? kind_of(failure) == kind_of(*last_failure_)
                               : failure.system_call == failures.back().calls.system_call && failure.count > 1;
    if (!is_picked || !can_be_followed || probes_ > budget() / 2) continue;
    if (!tried_system_calls_.emplace(failure.system_call, is_compat).second) continue;
    WantedCalls wanted = wanted_;
    if (last_failure_) wanted.returns = {Relation::equal, error};
    has_added |= TRY(add_system_call(failure.system_call, is_compat, wanted));
  }
  return has_added;
}

Result<bool> Investigation::add_subjects_of_events() {
  if (!events_ || (last_failure_ && last_failure_->system_call != completion)) return false;
  std::vector<Subject> subjects = std::exchange(events_->wanted, {});
  std::erase_if(subjects, [&](const Subject& one) { return one.function->has_probes() || probes_ > budget() / 2; });
  if (subjects.empty()) return false;
  TRY(add_subjects(std::move(subjects)));
  return true;
}

/// The functions that a call without a journal has led through come first.
Result<void> Investigation::put_dropped_back() {
  std::vector<FollowedFunction*> callees = follower_.take_dropped(), roots;
  for (const Subject& subject : subjects_) {
    if (std::erase(callees, subject.function) == 0) continue;
    TRY(attach(subject));
    roots.push_back(subject.function);
  }
  TRY(follower_.add_callees(callees));
  return add_callees(std::exchange(needed_, {}), roots, budget() / 8 * later_look).map([](bool /*has_added*/) {});
}

Result<bool> Investigation::deepen() {
  bool has_added = lists_failures_ && TRY(pick_failures());
  has_added |= TRY(add_subjects_of_events());
  for (const std::string& name : std::exchange(needed_for_compat_, {}))
    has_added |= TRY(add_system_call(name, true, wanted_));
  if (!needed_.empty()) has_added |= TRY(add_callees(std::exchange(needed_, {}), {}, budget() / 8 * later_look / 2));
  return has_added;
}

}  // namespace probeline
