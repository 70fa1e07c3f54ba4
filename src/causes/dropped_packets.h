// The packets that the kernel drops, as its tracepoint reports them.
#pragma once

#include <set>

#include "causes/failure.h"
#include "follow/wanted_calls.h"
#include "trace/tracer.h"

namespace probeline {

inline constexpr std::string_view drop = "drop";

struct DroppedPacket {
  Call call;                ///< Its arguments are the kernel's reason and the packet's addresses.
  Task task;                ///< This one happened to run.
  RuntimeAddress location;  ///< The call that dropped it returns here.
};

class DroppedPackets {
 public:
  /// Its records have this site.
  static constexpr std::uint32_t site = 6;

  explicit DroppedPackets(KernelState& kernel) : kernel_(kernel), packet_(kernel.types) {}
  /// With `threads`, only the packets of their network namespaces count.
  Result<void> attach(Tracer& tracer, const std::optional<Condition>& condition,
                      const std::optional<std::vector<Task>>& threads);

  /// It gives nothing for a packet outside the scope, or one that may not have been dropped at all.
  std::optional<DroppedPacket> decode(const Record& record);
  /// The kernel freed these and gave no reason, as it does both for drops and for what it no longer needs.
  std::uint64_t without_reason() const { return without_reason_; }

 private:
  void plan_capture();
  std::string name_of_reason(std::uint64_t reason) const;

  KernelState& kernel_;
  Capture packet_;
  Enumerators reasons_;
  std::optional<std::set<std::uint64_t>> namespaces_;  ///< Without these, all count.
  std::uint64_t without_reason_ = 0;
};

}  // namespace probeline
