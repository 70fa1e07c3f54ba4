// Before Linux 6.7, the kernel does not count how often it skips a kprobe's program. It does count the kprobe's hits,
// so the program counts its own runs, and the rest were skipped.
#pragma once

#include <optional>
#include <string>

#include "bpf/assembler.h"
#include "bpf/temporary_events.h"

namespace probeline::bpf {

class MissAudit {
 public:
  static bool is_needed();
  static Result<MissAudit> create();

  /// This goes at the very start of the program. It takes r1 and r2.
  void emit_count(Assembler& program) const;
  /// Call this once the program is attached to that event.
  void start(const TemporaryEvents& events, std::string_view event) { first_ = take_sample(events, event); }
  /// Nothing if the probes fire too often for both counts to be read at one moment.
  std::optional<std::uint64_t> skipped(const TemporaryEvents& events, std::string_view event) const;

 private:
  struct Sample {
    std::uint64_t slack = UINT64_MAX;  ///< The runs while the hits were being read.
    std::int64_t surplus = 0;          ///< The hits, less the runs before they were read.
  };
  Sample take_sample(const TemporaryEvents& events, std::string_view event) const;

  Descriptor runs_;
  Sample first_;
};

}  // namespace probeline::bpf
