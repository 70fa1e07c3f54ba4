// The kernel takes no single kprobe out of an event that is in use. So some probes of a batch go by a successor that
// has the others. While both are attached, each hit has to count once: the kernel runs the newer program first, on the
// same CPU and with no other hit in between, and that leaves a mark for the older one to do nothing.
#pragma once

#include "bpf/batch.h"

namespace probeline {

class Relay {
 public:
  using Tail = std::function<void(bpf::SiteProgram&)>;
  static Result<Relay> create(std::span<const bpf::SiteProbe> probes, const bpf::Batch& batch, Tail tail);

  /// In the batch's own program, this jumps if the successor has taken the hit.
  void emit_test(bpf::Assembler& program, bpf::Label if_taken) const;
  /// This goes at the start of the successor's program.
  void emit_take(bpf::Assembler& program) const;

  std::vector<bpf::SiteProbe> probes;
  Tail tail;

 private:
  void emit_find_mark(bpf::Assembler& program, bpf::Label otherwise) const;

  Descriptor marks_;
};

}  // namespace probeline
