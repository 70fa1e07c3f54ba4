// Fills a `Schedule` from the scheduler's tracepoints, for all tasks, since any may turn out to be waited for.
//
// The kernel keeps one word for each task: since when it has been asleep or runnable. A short wait only rewrites that
// word. The stacks of a long one are taken when it ends, while the sleeper's is still as it was.
#pragma once

#include "objects/capture.h"
#include "objects/kernel_state.h"
#include "trace/tracer.h"
#include "waits/schedule.h"

namespace probeline {

class ScheduleWatch {
 public:
  /// Both have to outlive it. It keeps what can matter to calls that take longer than `slow_ns`.
  ScheduleWatch(KernelState& kernel, Tracer& tracer, std::uint64_t slow_ns);
  Result<void> attach();

  static bool owns(const Record& record) { return record.site >= sleep_site && record.site <= sample_site; }
  void take(const Record& record);

  const Schedule& schedule();
  /// The key of a thread with that id in our PID namespace, or 0 if it was not seen.
  int key_of(int tid) const;

 private:
  static constexpr std::uint32_t sleep_site = 8, delay_site = 9, sample_site = 10;

  std::int64_t offset_of(std::string_view tag, std::string_view path);
  void plan_task(Capture& values, const std::string& prefix, const Expression& task);
  SeenTask task_in(const Capture::Values& values, const std::string& prefix);
  void emit_find_word(bpf::Assembler& program, bpf::Label otherwise);
  void emit_mark_runnable(bpf::Assembler& program);
  void emit_find_lock(bpf::Assembler& program, bpf::Label otherwise) const;
  void emit_sleep(bpf::SiteProgram& program, std::int64_t start, bpf::Label done);
  Result<void> watch_switches();
  Result<void> watch_wakings();
  Result<void> watch_locks();
  Result<void> start_sampling();
  Result<void> attach_typed(const std::string& tracepoint, const bpf::Assembler& program);

  KernelState& kernel_;
  Tracer& tracer_;
  Schedule schedule_;
  std::uint64_t own_level_ = 0, own_namespace_ = 0, attached_ns_ = 0;
  bool has_layout_ = true;   ///< The kernel's types have all that the programs read directly.
  std::map<int, int> keys_;  ///< It is empty in the first PID namespace.
  Capture at_waking_, at_sample_;
  Descriptor words_, locks_, last_loss_;
  std::vector<bpf::Attachment> attachments_;
};

}  // namespace probeline
