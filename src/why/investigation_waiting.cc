// How a "why" waits for a failure. Successful calls pay for each probe on a branch, so only error sites have probes
// until a failure leaves a question open. Then the branches get theirs, for as long as the bound on cost allows.
#include "base/report.h"
#include "why/investigation.h"

namespace probeline {

using namespace std::chrono_literals;

bool Investigation::can_watch_error_sites() const {
  return !lists_failures_ && !why_.rerun && system_calls_ && system_calls_->ledger() != nullptr &&
         wanted_.or_any_error().wants_only_errors() && !subjects_.front().function->is_inlined_entry();
}

// A command is about to fail, and may do so only once. Without lines, only a journal's recording can get them later.
bool Investigation::starts_with_error_sites() const {
  return can_watch_error_sites() && scope_.command.empty() && scope_.max_overhead < 1 && !why_.stack &&
         subjects_.front().function->entry.scope != none;
}

Result<void> Investigation::watch_error_sites() {
  FollowedFunction& root = *subjects_.front().function;
  auto sites =
      search_error_sites(follower_, kernel_.get(), root, *wanted_.or_any_error().returns, depth_, budget() / 2);
  detail(workspace_.options(), "Watching {} that only a failing call runs.", counted(sites.size(), "place"));
  return error_sites_.emplace(workspace_, root.image(), std::move(sites)).attach(*tracer_, *system_calls_->ledger());
}

void Investigation::note_drop(const void* owner) {
  auto name = follower_.note_drop(owner);
  if (!name && error_sites_) name = error_sites_->note_drop(owner);
  if (name) dropped_.insert(*name);
}

// Working out a call without a journal takes long, so failures that come often get one even if each was explained.
void Investigation::note_wants(const Finding& finding, bool has_journal) {
  const Clock::time_point now = Clock::now();
  const Call& deepest = finding.call.chain.empty() ? finding.call : finding.call.chain.back();
  const bool is_frequent = last_answer_ && now - *last_answer_ < 10s;
  last_answer_ = now;
  std::ranges::copy(finding.wanted, std::back_inserter(needed_));
  has_open_question_ = !finding.wanted.empty() || (!has_journal && !deepest.certain);
  misses_dropped_ |= std::ranges::any_of(finding.wanted, &FollowedFunction::is_dropped);
  if (has_journal) return tracer_->excuse_overhead_for(3s);
  if (!has_open_question_ && !is_frequent) return;
  std::ranges::copy_if(finding.inferred, std::back_inserter(needed_), &FollowedFunction::can_be_callee);
  misses_dropped_ |= std::ranges::any_of(subjects_, &FollowedFunction::is_dropped, &Subject::function);
}

// Rare failures may come in a burst. But a steady stream of them must not keep the probes in for good.
Result<void> Investigation::adjust_probes() {
  const Clock::time_point now = Clock::now();
  if (now >= next_look_at_modules_) {
    next_look_at_modules_ = now + 500ms;
    workspace_.notice_modules();
  }
  const bool lacks_root = !subjects_.empty() && subjects_.front().function->is_dropped;
  if (lacks_root && !error_sites_ && can_watch_error_sites()) TRY(watch_error_sites());
  tracer_->set_idle(error_sites_ && !has_open_question_ && (!last_answer_ || now - *last_answer_ > 1min));
  if (std::exchange(misses_dropped_, false) && now >= next_return_) {
    TRY(put_dropped_back());
    tracer_->excuse_overhead_for(3s);
    next_return_ = Clock::now() + 30s;
    if (lacks_root)
      note(workspace_.options(), "The branches have probes now, so the next such call will show its path.");
  } else if (lacks_root) {
    needed_.clear();
  }
  return deepen().map([](bool /*has_added*/) {});
}

}  // namespace probeline
