// Times pairs of hits and sums them up, all in the kernel.
#pragma once

#include "calls/exit_watch.h"
#include "probeline/calls.h"

namespace probeline {

class Stopwatch {
 public:
  static Result<Stopwatch> create(const Tracer& tracer);

  /// A call that is entered there has started.
  const CallTable& calls() const { return calls_; }
  /// Each follows the test of who is traced.
  void emit_stop(bpf::SiteProgram& program, const CallKey& key, bpf::Label done) const;
  void emit_stop(bpf::SiteProgram& program, const Exit& exit, bpf::Label done) const;

  /// Of the summary, only the hits; and without the unpaired starts, which the table of calls has.
  Result<Timing> read() const;

 private:
  Stopwatch(CallTable calls, Descriptor sums) : calls_(std::move(calls)), sums_(std::move(sums)) {}
  void emit_sums(bpf::SiteProgram& program, bpf::Label otherwise) const;
  void emit_pairing(bpf::SiteProgram& program, const std::function<std::int64_t(bpf::Label)>& emit_find,
                    bool counts_unpaired, bpf::Label done) const;

  CallTable calls_;
  Descriptor sums_;
};

/// Times from `entry` to each exit. The result has to last until the tracer has run.
Result<std::unique_ptr<ExitWatch>> time_function(Tracer& tracer, const Stopwatch& stopwatch, const bpf::Hook& entry,
                                                 ExitPlan plan);

}  // namespace probeline
