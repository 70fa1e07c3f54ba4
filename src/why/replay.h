// Answers a recorded call again, with debug information. The host's probes are laid onto the functions' flow graphs,
// and the variables are worked out from the registers that it kept.
#pragma once

#include <deque>

#include "follow/follower.h"
#include "record/images.h"
#include "why/subjects.h"

namespace probeline {

class Replay {
 public:
  Replay(Workspace& workspace, const RecordedImages& images) : workspace_(workspace), images_(images) {}

  void take(RecordedFunction function) { recorded_.push_back(std::move(function)); }
  // Each gives the host's own answer where it cannot give a better one.
  Call explain(RecordedCall recorded);
  SteppedCall step(RecordedSteps recorded);

 private:
  struct Replayed {
    FollowedFunction* function = nullptr;     ///< Null without debug information.
    std::vector<std::uint32_t> instructions;  ///< Of the probes; `none` in code that the host's kernel had patched.
  };
  bool can_tell_more(const RecordedLog& log) const;
  Follower& follower_for(const RecordedLog& log);
  const Replayed& replayed(std::uint32_t number);
  std::optional<Event> event_of(const RecordedEvent& recorded);
  std::optional<CallLog> log_of(const RecordedLog& recorded, const Task& task);

  Workspace& workspace_;
  const RecordedImages& images_;
  std::optional<Follower> follower_;
  std::vector<RecordedFunction> recorded_;
  std::map<std::uint32_t, Replayed> replayed_;
  std::deque<EventSite> sites_;  ///< Of the call at hand.
  std::set<std::string> system_calls_;
  PathNumbers path_numbers_;
};

}  // namespace probeline
