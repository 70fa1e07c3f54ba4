// Why packets are dropped: the conditions that led to the call that freed each.
#pragma once

#include <deque>

#include "causes/dropped_packets.h"
#include "why/event_answers.h"

namespace probeline {

class DropAnswers : public EventAnswers {
 public:
  using Listener = std::function<void(Finding)>;
  /// All of them have to outlive it.
  DropAnswers(KernelState& kernel, Follower& follower, const WantedCalls& calls, unsigned depth, Listener on_drop)
      : kernel_(kernel),
        follower_(follower),
        calls_(calls),
        depth_(depth),
        on_drop_(std::move(on_drop)),
        packets_(kernel) {}

  Result<void> attach(Tracer& tracer) override;
  bool owns(const Record& record) const override { return record.site == DroppedPackets::site; }
  void take(const Record& record) override;
  void take(CallLog log) override;
  void catch_up(std::uint64_t time_ns) override;
  std::vector<std::string> gaps() const override;

 private:
  /// The call that has dropped packets.
  struct Site {
    FollowedFunction* function = nullptr;
    std::uint32_t instruction = none;
    std::vector<Decision> line;
  };
  const Site& site_at(RuntimeAddress location);
  void deliver_without_log(DroppedPacket packet);
  std::vector<std::uint64_t> memory_read_before(const CallLog& log, std::size_t position) const;

  KernelState& kernel_;
  Follower& follower_;
  const WantedCalls& calls_;
  unsigned depth_;
  Listener on_drop_;
  DroppedPackets packets_;
  std::map<RuntimeAddress, Site> sites_;
  std::deque<DroppedPacket> awaiting_logs_;
};

}  // namespace probeline
