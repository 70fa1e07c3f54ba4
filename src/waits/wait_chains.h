// Says who kept a slow call waiting, with the names and lines that people know.
#pragma once

#include "waits/schedule_watch.h"
#include "waits/shares.h"
#include "waits/wait_places.h"

namespace probeline {

class WaitChains {
 public:
  /// Null, with a note, if this kernel cannot show it. Both have to outlive it.
  static std::unique_ptr<WaitChains> attach(KernelState& kernel, Tracer& tracer, std::uint64_t slow_ns);
  WaitChains(KernelState& kernel, Tracer& tracer, std::uint64_t slow_ns)
      : kernel_(kernel), watch_(kernel, tracer, slow_ns) {}

  void take(const Record& record) { watch_.take(record); }
  /// Gives a call that has ended its `waits` and `parties`.
  void explain(Call& call);

 private:
  Wait wait_of(const Share& share);
  Party party_of(const SeenTask& seen);
  std::vector<Frame> commonest_line(const std::vector<const CpuSample*>& samples);
  std::optional<ImageAddress> in_program(const CpuSample& sample);
  std::string quotas_over(std::uint64_t group);

  KernelState& kernel_;
  ScheduleWatch watch_;
  WaitPlaces places_;
  std::map<int, std::vector<Mapping>> mappings_;  ///< They are read anew for each call.
};

}  // namespace probeline
