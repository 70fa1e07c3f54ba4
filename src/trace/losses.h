// Counts in the kernel what a trace loses, by cause.
#pragma once

#include "bpf/objects.h"
#include "probeline/trace.h"

namespace probeline {

enum class LossCause : std::uint32_t {
  ring_full,
  too_many_calls,
  too_many_tasks,
  unknown_site,
  unseen_end,
  /// A system call's path was lost. The call itself is reported all the same, and so is not counted as lost.
  path_only,
};

class LossCounters {
 public:
  static Result<LossCounters> create();

  /// It takes r1 and r2.
  void emit(bpf::Assembler& program, LossCause cause) const;
  Result<void> clear() const;
  /// Those that are above zero, without `path_only`.
  Result<std::vector<Loss>> read() const;

 private:
  Descriptor counts_;
};

}  // namespace probeline
