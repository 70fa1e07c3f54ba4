// Hands the answers of a "why" to the caller and the recording. It holds back those that a later run of the command, or
// a later call, may take the place of.
#pragma once

#include "record/recorder.h"
#include "waits/waiting_threads.h"
#include "why/subjects.h"

namespace probeline {

/// The system call and the result of a `Call` or of `FailedCalls`.
std::pair<std::string, std::uint64_t> kind_of(const auto& call) requires requires { call.system_call; }
{ return {call.system_call, call.returned.number}; }

class AnswerQueue {
 public:
  /// Both have to outlive it. The recorder may be null.
  AnswerQueue(const std::function<void(const Call&)>& on_call, Recorder* recorder)
      : on_call_(on_call), recorder_(recorder) {}

  enum class Hold {
    no,
    yes,
    until_next_of_its_kind,  ///< That is one with the same system call and result.
  };
  void add(RecordedCall answer, Hold hold);
  /// These come after all others.
  void add(PendingCall pending) { pending_.push_back(std::move(pending)); }
  void drop_pending() { pending_.clear(); }

  /// The calls of this run, without the pending ones.
  std::uint64_t count() const { return count_; }
  std::size_t held() const { return held_.size(); }

  /// Forgets the calls of every other kind.
  void keep_only(const FailedCalls& kind);
  void release();
  void start_next_run();

 private:
  void hand_on(RecordedCall answer);

  const std::function<void(const Call&)>& on_call_;
  Recorder* recorder_;
  std::vector<RecordedCall> held_;
  std::vector<PendingCall> pending_;
  std::uint64_t count_ = 0;
  std::map<std::pair<std::string, std::uint64_t>, std::uint64_t> counts_by_kind_;
  PathNumbers path_numbers_;
};

}  // namespace probeline
