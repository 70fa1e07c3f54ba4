// From the log of a call to a recording's form of it, which goes by addresses and raw values.
#pragma once

#include "follow/follower.h"
#include "record/recorder.h"
#include "why/subjects.h"

namespace probeline {

class LogRecorder {
 public:
  /// Before the follower has probes.
  LogRecorder(Recorder& recorder, Follower& follower) : recorder_(recorder), follower_(follower) {
    follower.keep_registers();
  }

  RecordedLog record(const CallLog& log, RecordedLog::Question question, unsigned depth);
  /// Nothing for the way to a line, which only a host with lines can be asked.
  std::optional<RecordedLog> record(const CallLog& log, Subject::Question question, unsigned depth);

 private:
  struct Known {
    std::uint32_t number;
    std::vector<std::uint32_t> watched;  ///< Instructions.
  };
  const Known& known(const FollowedFunction& function, const std::vector<std::uint32_t>& breakpoints = {});
  RecordedPlace place_of(const FollowedFunction& function, std::uint32_t instruction);
  void fill_stack(const Event& event, RecordedEvent& recorded);
  void fill_instruction(const CallLog& log, const Event& event, RecordedEvent& recorded);

  Recorder& recorder_;
  Follower& follower_;
  /// By function, the time of its probes, and its breakpoints.
  std::map<std::tuple<const FollowedFunction*, std::uint64_t, std::vector<std::uint32_t>>, Known> functions_;
};

}  // namespace probeline
