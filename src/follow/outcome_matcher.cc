#include "follow/outcome_matcher.h"

namespace probeline {
namespace {

// A log stays unclaimed if its call was not quite slow enough, and a call interrupted if its handler jumps away.
constexpr std::size_t most_held = 4096;

std::uint64_t length_of(const CallLog& log) {
  return log.events.back().header.time_ns - log.events.front().header.time_ns;
}

}  // namespace

void OutcomeMatcher::take(CallLog log) {
  const int thread = log.task.tid;
  if (thread != 0) unclaimed_.erase(thread);
  if (unclaimed_.size() == most_held) unclaimed_.erase(unclaimed_.begin());
  unclaimed_.emplace(thread, std::move(log));
}

std::optional<CallLog> OutcomeMatcher::claim_log(const CallOutcome& outcome) {
  const auto is_its_own = [&](const auto& one) {
    const CallLog& log = one.second;
    return log.task.time_ns >= outcome.part_start_ns && log.task.time_ns <= outcome.end_ns &&
           static_cast<std::int64_t>(log.events.back().header.value) == outcome.result;
  };
  const auto [first, last] = unclaimed_.equal_range(outcome.task.tid);
  if (std::count_if(first, last, is_its_own) != 1) return std::nullopt;
  return std::move(unclaimed_.extract(std::find_if(first, last, is_its_own)).mapped());
}

void OutcomeMatcher::take(CallOutcome outcome) {
  const CallId id{outcome.task.time_ns, outcome.task.tid};
  SettledCall call{.log = claim_log(outcome)};
  if (auto held = interrupted_.extract(id)) {
    SettledCall& earlier = held.mapped();
    const bool is_same_part = earlier.outcome.part_start_ns == outcome.part_start_ns;
    const bool is_longer =
        follows_time_ && earlier.log && (!call.log || length_of(*earlier.log) > length_of(*call.log));
    if (is_same_part || is_longer) call.log = std::move(earlier.log);
    if (outcome.arguments.empty()) outcome.arguments = std::move(earlier.outcome.arguments);
  }
  call.outcome = std::move(outcome);
  if (call.outcome.end != CallOutcome::End::interrupted) return on_settled_(std::move(call));
  if (interrupted_.size() == most_held) abandon_oldest();
  interrupted_.emplace(id, std::move(call));
}

void OutcomeMatcher::abandon_oldest() {
  const auto is_older = [](const auto& a, const auto& b) { return a.second.outcome.end_ns < b.second.outcome.end_ns; };
  SettledCall call = std::move(interrupted_.extract(std::ranges::min_element(interrupted_, is_older)).mapped());
  call.outcome.end = CallOutcome::End::abandoned;
  on_settled_(std::move(call));
}

void OutcomeMatcher::abandon_rest() {
  while (!interrupted_.empty()) abandon_oldest();
  unclaimed_.clear();
}

}  // namespace probeline
