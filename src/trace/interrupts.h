// Tells a task's own work from that of an interrupt which happens to hit it. The kernel calls both "the current task".
//
// A soft interrupt that the task raised itself is its own work: a packet that it sends over loopback is received in
// one.
#pragma once

#include "bpf/attach.h"

namespace probeline {

class InterruptTest {
 public:
  /// Fails if the kernel does not let BPF read its count of interrupts. A thread that exists to run soft interrupts
  /// `owns_softirqs`, whoever raised them.
  static Result<InterruptTest> create(bool owns_softirqs);

  /// Falls through if the task is doing its own work.
  void emit(bpf::Assembler& program, bpf::Label otherwise) const;

 private:
  Result<void> find_preempt_count();
  Result<void> watch_softirqs();
  void emit_state_lookup(bpf::Assembler& program, bpf::Label otherwise) const;

  std::optional<std::uint32_t> count_variable_;  ///< The BTF id of the per-CPU variable, unless the task has the count.
  std::int64_t count_offset_ = 0;
  std::int32_t hardirq_shift_ = 0;
  Descriptor softirqs_;
  std::vector<bpf::Attachment> watchers_;
};

}  // namespace probeline
