// One run of probes: who is traced, the ring buffer, and the wait for the end.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "probeline/trace.h"
#include "trace/bpf_objects.h"
#include "trace/child.h"
#include "trace/site_program.h"

namespace probeline {

class Tracer {
 public:
  /// The scope and the options have to outlive it. With a `ring_size` of 0 there are no records.
  static Result<std::unique_ptr<Tracer>> open(const TraceScope& scope, const Options& options, std::size_t ring_size);
  Tracer(const TraceScope& scope, const Options& options) : scope_(scope), options_(options) {}

  /// Falls through while the trace runs and the task is in its scope, with the task's ids on the stack.
  void emit_filter(bpf::Assembler& program, bpf::Mark otherwise) const;
  /// Points `record` at room in the ring buffer, or counts a loss and jumps.
  void emit_reserve(bpf::Assembler& program, std::uint32_t size, bpf::Mark otherwise) const;
  static void emit_submit(bpf::Assembler& program);
  /// Sends a copy of the bytes at `record`.
  void emit_output(bpf::Assembler& program, std::uint32_t size) const;
  void emit_loss(bpf::Assembler& program) const;

  Result<void> attach(bpf::Hook hook, const bpf::Assembler& program);

  struct Listener {
    std::function<void(Bytes)> take;
    std::function<void(std::uint64_t time_ns)> on_empty;  ///< Each record up to that time has been taken.
    std::function<std::uint64_t()> count;                 ///< The hits so far, where they make no records.
  };
  /// Until the command, the process, the time or the hits run out, or the caller cancels.
  Result<TraceSummary> run(const Listener& listener);

 private:
  void emit_task_ids(bpf::Assembler& program) const;
  Result<void> follow_children();
  bool is_over(std::chrono::steady_clock::time_point start);
  void switch_to(bool is_on) const;

  const TraceScope& scope_;
  const Options& options_;
  std::unique_ptr<Child> child_;  ///< Before the attachments, so that they go first.
  Descriptor switch_, losses_, ring_, followed_, process_;
  std::vector<bpf::Attachment> attachments_, followers_;
  std::optional<struct stat> pid_namespace_;
};

}  // namespace probeline
