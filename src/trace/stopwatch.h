// Times pairs of hits and sums them up, all in the kernel.
#pragma once

#include "probeline/calls.h"
#include "trace/tracer.h"

namespace probeline {

class Stopwatch {
 public:
  static Result<Stopwatch> create();

  /// Each follows the test of who is traced.
  void emit_start(bpf::SiteProgram& program, const Expression& frame_address, bpf::Mark done) const;
  void emit_stop(bpf::SiteProgram& program, const Expression& frame_address, bpf::Mark done) const;

  /// Of the summary, only the hits.
  Timing read() const;

 private:
  void emit_sums(bpf::SiteProgram& program, bpf::Mark otherwise) const;

  Descriptor starts_, sums_;
};

/// What a pair of probes measures around a function that does nothing.
std::optional<std::uint64_t> measure_probe_cost(bool is_user);

}  // namespace probeline
