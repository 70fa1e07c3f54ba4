#include "why/answer_queue.h"

namespace probeline {

void AnswerQueue::hand_on(RecordedCall answer) {
  path_numbers_.assign(answer.call);
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  answer.call.wall_time_ns = static_cast<std::uint64_t>(now.count()) - (monotonic_ns() - answer.call.task.time_ns);
  on_call_(answer.call);
  if (recorder_ == nullptr) return;
  recorder_->note_stack(answer.call.stack);
  recorder_->add(std::move(answer));
}

void AnswerQueue::add(RecordedCall answer, Hold hold) {
  ++count_;
  if (hold == Hold::no) return hand_on(std::move(answer));
  if (hold == Hold::until_next_of_its_kind) {
    const auto kind = kind_of(answer.call);
    ++counts_by_kind_[kind];
    std::erase_if(held_, [&](const RecordedCall& earlier) { return kind_of(earlier.call) == kind; });
  }
  held_.push_back(std::move(answer));
}

void AnswerQueue::keep_only(const FailedCalls& kind) {
  std::erase_if(held_, [&](const RecordedCall& answer) { return kind_of(answer.call) != kind_of(kind); });
  count_ = counts_by_kind_[kind_of(kind)];
}

void AnswerQueue::release() {
  for (RecordedCall& answer : std::exchange(held_, {})) hand_on(std::move(answer));
  for (PendingCall& pending : std::exchange(pending_, {})) {
    RecordedCall answer{std::move(pending.call)};
    for (const auto& [image, address] : pending.waits_in) {
      if (recorder_ != nullptr) answer.waits_in.push_back(recorder_->place_of(*image, address));
    }
    hand_on(std::move(answer));
  }
}

void AnswerQueue::start_next_run() {
  held_.clear();
  pending_.clear();
  counts_by_kind_.clear();
  count_ = 0;
}

}  // namespace probeline
