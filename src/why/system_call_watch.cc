#include "why/system_call_watch.h"

namespace probeline {
namespace {

constexpr std::size_t most_unexplained_replies = 4096;
/// Reading a stack takes time at the end of a trace, when the user is waiting.
constexpr std::size_t most_stacks = 512;

}  // namespace

SystemCallWatch::SystemCallWatch(Workspace& workspace, Tracer& tracer, Ledger::Plan plan, Listener listener)
    : workspace_(workspace),
      tracer_(tracer),
      plan_(std::move(plan)),
      listener_(std::move(listener)),
      matcher_(plan_.wanted.slower_than_ns.has_value(), [this](const SettledCall& call) { settle(call); }) {}

Result<void> SystemCallWatch::attach(bool with_netlink) {
  if (plan_.system_call != netlink) ledger_ = TRY(Ledger::attach(workspace_, tracer_, plan_));
  watches_netlink_ = with_netlink;
  return with_netlink ? netlink_.attach(workspace_, tracer_) : Result<void>();
}

bool SystemCallWatch::is_wanted(const CallOutcome& outcome) const {
  const WantedCalls& wanted = plan_.wanted;
  const bool is_slow = wanted.slower_than_ns && outcome.is_timed() && outcome.duration_ns() > *wanted.slower_than_ns;
  if (wanted.slower_than_ns && !is_slow) return false;
  if (outcome.end == CallOutcome::End::pending) return true;
  if (outcome.end != CallOutcome::End::returned) return is_slow && !wanted.returns;
  return !wanted.returns || wanted.returns->holds_for(outcome.result);
}

void SystemCallWatch::list(const CallOutcome& outcome) {
  const auto result = static_cast<std::uint64_t>(outcome.result);
  auto known = std::ranges::find_if(failures_, [&](const ListedFailure& one) {
    return one.calls.system_call == outcome.system_call && one.calls.returned.number == result;
  });
  if (known == failures_.end())
    known = failures_.insert(known, ListedFailure{{outcome.system_call, show_error(result)}});
  std::rotate(known, known + 1, failures_.end());
  ++failures_.back().calls.count;
  failures_.back().is_compat = outcome.is_compat;
  failures_.back().can_be_followed = outcome.can_be_followed();
}

void SystemCallWatch::settle(const SettledCall& call) {
  const CallOutcome& outcome = call.outcome;
  if (is_own_janitor(outcome.task)) return;
  const bool is_pending = outcome.end == CallOutcome::End::pending;
  if (is_pending) ++pending_;
  if (!is_wanted(outcome)) {
    if (plan_.wanted.slower_than_ns && outcome.start != CallOutcome::Start::seen) ++untimed_;
    return;
  }
  if (is_pending) {
    const auto thread = waiting_.find({outcome.task.tid, outcome.part_start_ns});
    return listener_.on_pending(outcome, thread == waiting_.end() ? nullptr : &thread->second);
  }
  if (lists_failures()) list(outcome);
  listener_.on_call(call);
}

void SystemCallWatch::take_reply(CallOutcome reply) {
  if (!is_wanted(reply)) return;
  if (plan_.system_call.empty()) list(reply);
  if (!expects_netlink_logs_ || !reply.can_be_followed()) return listener_.on_call({std::move(reply)});
  unexplained_replies_.push_back(std::move(reply));
  if (unexplained_replies_.size() <= most_unexplained_replies) return;
  listener_.on_call({std::move(unexplained_replies_.front())});
  unexplained_replies_.pop_front();
}

void SystemCallWatch::forget_reply(const Call& answer) {
  const auto reply = std::ranges::find_if(unexplained_replies_, [&](const CallOutcome& one) {
    return one.task.tid == answer.task.tid && one.task.time_ns >= answer.task.time_ns &&
           static_cast<std::uint64_t>(one.result) == answer.returned.number;
  });
  if (reply != unexplained_replies_.end()) unexplained_replies_.erase(reply);
}

void SystemCallWatch::take(const Record& record) {
  stop_waiting(record.task.tid);
  if (record.site != Ledger::site) return take_reply(netlink_.decode(record));
  CallOutcome outcome = ledger_->decode(record.bytes);
  if (!listener_.precedes_its_log(outcome)) return matcher_.take(std::move(outcome));
  awaiting_logs_.emplace(record.task.tid, std::move(outcome));
}

void SystemCallWatch::take(CallLog log) {
  const int thread = log.task.tid;
  matcher_.take(std::move(log));
  stop_waiting(thread);
}

void SystemCallWatch::stop_waiting(int thread) {
  if (auto outcome = awaiting_logs_.extract(thread)) matcher_.take(std::move(outcome.mapped()));
}

void SystemCallWatch::catch_up(std::uint64_t time_ns) {
  for (auto next = awaiting_logs_.begin(); next != awaiting_logs_.end();) {
    if (const auto& [thread, outcome] = *next++; outcome.end_ns < time_ns) stop_waiting(thread);
  }
}

bool SystemCallWatch::skip(const Record& record) {
  const CallOutcome outcome =
      record.site == Ledger::site ? ledger_->decode(record.bytes, Ledger::Arguments::no) : netlink_.decode(record);
  if (outcome.end == CallOutcome::End::interrupted) return false;
  matcher_.forget(outcome);
  if (!is_wanted(outcome)) return false;
  if (!lists_failures()) return true;
  list(outcome);
  return false;
}

bool SystemCallWatch::is_in_named_call(const WaitingThread& thread) const {
  return thread.system_call && std::ranges::count(host_system_calls().numbers_of(plan_.system_call, thread.is_compat),
                                                  *thread.system_call) != 0;
}

/// A thread that is in the call, and has passed neither tracepoint since the trace began, was in it all that time.
void SystemCallWatch::find_earlier_calls() {
  std::set<int> seen = ledger_->threads_seen();
  // Of all system calls, those would be every daemon's wait for work.
  has_earlier_calls_ = !plan_.system_call.empty() && proc_shows_all(tracer_.scope());
  if (plan_.system_call.empty()) return;
  for (Task& task : threads_in(tracer_.scope())) {
    if (seen.contains(task.tid)) continue;
    const auto thread = look_at_thread(task.tid, false);
    if (!thread && is_closed_to_us(task.tid)) has_earlier_calls_ = false;
    if (!thread || !is_in_named_call(*thread)) continue;
    task.time_ns = tracer_.started_ns();
    unlisted_calls_.push_back(
        {.system_call = host_system_calls().name_of(*thread->system_call, thread->is_compat),
         .task = task,
         .is_compat = thread->is_compat,
         .start = plan_.wanted.condition ? CallOutcome::Start::unknown : CallOutcome::Start::before_trace,
         .end = CallOutcome::End::pending});
  }
}

void SystemCallWatch::find_clocked_calls() {
  for (Task& task : threads_in(tracer_.scope())) {
    const auto start = ledger_->clock()->start_of_call(task.tid);
    if (!start) continue;
    const WaitingThread thread = look_at_thread(task.tid, false).value_or(WaitingThread());
    const bool is_named = !plan_.system_call.empty();
    if (is_named && (thread.system_call || ledger_->clock()->may_be_another_call(*start)) && !is_in_named_call(thread))
      continue;
    task.time_ns = *start;
    unlisted_calls_.push_back({.system_call = thread.system_call
                                                  ? host_system_calls().name_of(*thread.system_call, thread.is_compat)
                                              : is_named ? plan_.system_call
                                                         : "unknown",
                               .task = task,
                               .is_compat = thread.is_compat,
                               .end = CallOutcome::End::pending,
                               .part_start_ns = *start});
  }
}

void SystemCallWatch::look_at_threads() {
  if (!ledger_) return;
  if (ledger_->clock() != nullptr) find_clocked_calls();
  if (plan_.wanted.slower_than_ns && tracer_.scope().command.empty()) find_earlier_calls();
  std::vector<CallOutcome> open = ledger_->open_calls();
  std::ranges::copy(unlisted_calls_, std::back_inserter(open));
  std::ranges::sort(open, {}, [](const CallOutcome& call) { return call.task.time_ns; });
  for (const CallOutcome& call : std::span(open).first(std::min(open.size(), most_stacks))) {
    if (auto thread = look_at_thread(call.task.tid))
      waiting_.emplace(PartId{call.task.tid, call.part_start_ns}, std::move(*thread));
  }
}

std::vector<int> SystemCallWatch::waiting_threads() const {
  std::vector<int> threads;
  for (const auto& [part, thread] : waiting_) threads.push_back(part.first);
  return threads;
}

void SystemCallWatch::close_run() {
  catch_up(UINT64_MAX);
  for (CallOutcome& reply : std::exchange(unexplained_replies_, {})) listener_.on_call({std::move(reply)});
  if (!ledger_) return;
  std::vector<CallOutcome> open = ledger_->open_calls();
  const std::set<int> seen = ledger_->threads_seen();
  std::ranges::copy_if(unlisted_calls_, std::back_inserter(open), [&](const CallOutcome& call) {
    const CallClock* clock = ledger_->clock();
    return clock != nullptr ? clock->start_of_call(call.task.tid) == call.part_start_ns : !seen.contains(call.task.tid);
  });
  std::ranges::sort(open, {}, [](const CallOutcome& call) { return call.task.time_ns; });
  for (CallOutcome& call : open) {
    const bool has_failed = call.end == CallOutcome::End::interrupted && call.result == -EINTR;
    call.end = has_failed ? CallOutcome::End::returned : CallOutcome::End::pending;
    if (!has_failed) call.end_ns = tracer_.stopped_ns();
    matcher_.take(std::move(call));
  }
  matcher_.abandon_rest();
}

Result<void> SystemCallWatch::start_next_run() {
  failures_.clear();
  waiting_.clear();
  pending_ = 0;
  untimed_ = 0;
  return ledger_ ? ledger_->clear() : Result<void>();
}

Result<CallAccount> SystemCallWatch::account() const {
  CallAccount account{.pending = pending_, .has_earlier_calls = has_earlier_calls_};
  if (netlink_.gap()) account.gaps.push_back(*netlink_.gap());
  if (!ledger_) return account;
  const Ledger::Shortfall shortfall = TRY(ledger_->shortfall());
  if (const std::uint64_t misses = tracer_.tracepoint_misses(); misses != 0)
    account.gaps.push_back(compose("The kernel skipped {} of a tracepoint.", counted(misses, "hit")));
  if (untimed_ != 0)
    account.gaps.push_back(compose("The start of {} was not seen, as happens to one that began before the trace.",
                                   counted(untimed_, "call")));
  if (shortfall.without_room != 0)
    account.gaps.push_back(
        compose("There was no room to note the start of {}.", counted(shortfall.without_room, "call")));
  if (shortfall.untested != 0)
    account.gaps.push_back(compose("The condition could not be tested on {} through the 32-bit interface.",
                                   counted(shortfall.untested, "call")));
  return account;
}

}  // namespace probeline
