// A set of probes that may change: who is traced, the ring buffer, and the wait for the end.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "bpf/attach.h"
#include "bpf/batch.h"
#include "bpf/buffers.h"
#include "bpf/site_program.h"
#include "probeline/trace.h"
#include "trace/child.h"
#include "trace/diversions.h"
#include "trace/image_watch.h"
#include "trace/interrupts.h"
#include "trace/losses.h"
#include "trace/overhead.h"
#include "trace/relay.h"
#include "trace/ring_record.h"
#include "trace/task_filter.h"

namespace probeline {

/// This is BPF's clock too.
std::uint64_t monotonic_ns();

class Tracer {
 public:
  /// The scope and the options have to outlive it. With a `ring_size` of 0 there are no records.
  static Result<std::unique_ptr<Tracer>> open(const TraceScope& scope, const Options& options, std::size_t ring_size);
  Tracer(const TraceScope& scope, const Options& options)
      : scope_(scope),
        options_(options),
        attacher_(options, [this] { return must_stop(); }),
        overhead_(scope.max_overhead) {}

  /// Points `record` at room in the ring buffer, or counts a loss and jumps.
  void emit_reserve(bpf::Assembler& program, std::uint32_t size, bpf::Label otherwise,
                    LossCause loss = LossCause::ring_full) const;
  static void emit_submit(bpf::Assembler& program);
  /// Sends a copy of the bytes at `record`.
  void emit_output(bpf::Assembler& program, std::uint32_t size) const;
  /// Sends as many bytes as `saved` says, which the verifier has to know a bound of.
  void emit_output(bpf::Assembler& program, LossCause loss) const;
  /// Falls through if less than three quarters of the ring buffer are in use.
  void emit_headroom_test(bpf::Assembler& program, bpf::Label otherwise) const;
  void emit_loss(bpf::Assembler& program, LossCause cause) const { losses_.emit(program, cause); }
  /// Falls through while the trace runs.
  void emit_switch_test(bpf::Assembler& program, bpf::Label otherwise) const;
  /// Falls through if the task is in the scope. Either way, its ids are then on the stack.
  void emit_scope_test(bpf::SiteProgram& program, bpf::Label otherwise) const { tasks_->emit(program, otherwise); }
  void emit_task_ids(bpf::SiteProgram& program) const { tasks_->emit_ids(program); }
  /// Probes that only add to calls which a task began itself need no test for interrupts.
  void keep_hits_of_interrupts() { may_test_for_interrupts_ = false; }
  /// From now on, the scope only says when the trace ends.
  void keep_hits_of_all_tasks() {
    keep_hits_of_interrupts();
    tests_scope_ = false;
  }

  using ProbeId = std::size_t;
  struct Attached {
    std::vector<ProbeId> probes;
    bpf::Attacher::Refusals refusals;  ///< The key is the place in the request.
  };
  using Tail = Relay::Tail;
  /// A body runs only while the trace does and for a task in its scope, whose ids are then on the stack. If it does not
  /// leave, `tail` follows. With a process or a command in the scope, no other process gets a uprobe.
  ///
  /// Attaching and detaching also work while the trace runs. Attaching fails with EINTR once the caller has
  /// cancelled or the time is up.
  Result<Attached> attach_what_is_taken(std::span<const bpf::SiteProbe> probes, const Tail& tail = {});
  /// Here a refusal is a failure.
  Result<void> attach(std::span<const bpf::SiteProbe> probes, const Tail& tail = {});
  Result<void> attach(const bpf::SiteProbe& probe, const Tail& tail = {}) { return attach({&probe, 1}, tail); }
  void detach(ProbeId probe);
  /// While it is not null, this owns the probes that are attached without an owner.
  void set_owner(const void* owner) { owner_ = owner; }
  /// `notice` hears of an owner before any of its probes goes, and may hear of it several times.
  void when_dropping(std::function<void(const void* owner)> notice) { on_drop_ = std::move(notice); }
  void drop(const std::vector<const void*>& owners);
  /// While nothing happens that the probes could tell of, they may cost only a twentieth of the bound.
  void set_idle(bool is_idle) { overhead_.set_bound(scope_.max_overhead / (is_idle ? 20 : 1)); }
  void excuse_overhead_for(std::chrono::seconds time) { overhead_.excuse_for(time); }
  /// The body gets the same filter, and the raw tracepoint's arguments are its context.
  Result<void> attach_to_tracepoint(const char* name, const bpf::SiteProgram& body);
  /// Gives the same filter to a program that the caller attaches.
  bpf::SiteProgram filtered(const bpf::SiteProgram& body, const Tail& tail = {}) const {
    return program_for(std::array{bpf::SiteProbe{{}, body}}, {0}, tail);
  }
  int command_pid() const { return child_->pid(); }
  std::optional<int> command_status() const { return summary_.exit_status; }
  /// This tracepoint's program makes the tests of the switch and the scope itself.
  void keep(bpf::Attachment tracepoint) { tracepoints_.push_back(std::move(tracepoint)); }

  /// `chore` is done about every 10 ms.
  void while_running(std::function<void()> chore) { chores_.push_back(std::move(chore)); }
  /// `step` is done once the probes are gone.
  void when_stopped(std::function<Result<void>()> step) { last_steps_.push_back(std::move(step)); }
  /// Says at once that hits are missed, and keeps that for the summary.
  void report_blind_spot(std::string message);
  const TraceScope& scope() const { return scope_; }
  /// A moment after the probes were first switched on, and one before they were last switched off.
  std::uint64_t started_ns() const { return started_ns_; }
  std::uint64_t stopped_ns() const { return stopped_ns_; }
  /// How often the kernel has skipped the programs on tracepoints so far.
  std::uint64_t tracepoint_misses() const;
  /// For an action that goes by a function's frames: reports a blind spot if something is known to keep it from that.
  void check_following(const std::string& function);
  const Diversions& diversions() const { return diversions_; }

  struct Listener {
    std::function<void(const Record&)> take;              ///< Those of one task come in order.
    std::function<void(std::uint64_t time_ns)> on_empty;  ///< Each record up to that time has been taken.
    std::function<std::uint64_t()> count;                 ///< The hits so far, where they are not the records.
    /// The last moment of a run at which the probes are still switched on.
    std::function<void()> before_stop;
    /// In place of `take`, for each record that there is no time for at the end. It says whether a hit is lost with
    /// it, which by default is so.
    std::function<bool(const Record&)> skip;
  };
  /// Until the command, the process, the time or the hits run out, or the caller cancels. Then it delivers the rest of
  /// the records. The probes stay.
  Result<void> run(const Listener& listener);
  /// Whether the caller has cancelled, or the time is up. Then nothing may take long any more.
  bool must_stop() const;
  /// Whether the last run was ended by the command or the hits, and not by the time or the caller.
  bool has_run_out() const { return !must_stop() && (summary_.exit_status || has_enough_hits()); }
  /// After such a run, this gives the command and its descendants a moment to end. It fails if they do not, with the
  /// reason.
  Result<void> await_command();
  /// After that, this lets the next run start it again. Uprobes stay with the old process.
  Result<void> restart_command();
  /// Takes the probes away, and delivers the last records. The command is left to run.
  Result<TraceSummary> finish(const Listener& listener);
  /// Unlike `run` and then `finish`, it does not keep the probes while it reads a backlog.
  Result<TraceSummary> run_and_finish(const Listener& listener) {
    return watch(listener).and_then([&] { return finish(listener); });
  }

 private:
  using Clock = std::chrono::steady_clock;

  bpf::SiteProgram program_for(std::span<const bpf::SiteProbe> probes, const bpf::Batch& batch, const Tail& tail,
                               const std::function<void(bpf::SiteProgram&, bpf::Label done)>& emit_head = {}) const;
  void replace(ProbeId batch, std::vector<bpf::SiteProbe> kept);
  void retire(ProbeId batch);
  void bound_overhead();
  void prepare_interrupt_test();
  void check_diversions();
  Result<void> attach_batch(std::span<const bpf::SiteProbe> probes, const bpf::Batch& batch, const Tail& tail,
                            Attached& attached, const Relay* predecessor = nullptr);
  std::size_t probe_count() const;
  Result<void> watch(const Listener& listener);
  bool is_over();
  bool has_enough_hits() const { return scope_.max_hits != 0 && summary_.hits >= scope_.max_hits; }
  /// True if it got to the end of the records.
  bool read_some(const Listener& listener);
  void read_rest(const Listener& listener);
  Result<void> switch_to(bool is_on) const;
  void check_images();
  void check_thread();
  void count_misses(const bpf::Attachment& attachment);

  const TraceScope& scope_;
  const Options& options_;
  Surroundings surroundings_;
  std::unique_ptr<Child> child_;  ///< It is declared before the attachments, so that they go first.
  Descriptor switch_, process_;
  LossCounters losses_;
  std::size_t ring_size_ = 0;
  std::unique_ptr<bpf::RingBuffer> ring_;
  std::optional<Clock::time_point> start_;
  std::optional<TaskFilter> tasks_;
  bool may_test_for_interrupts_ = true, tests_scope_ = true;
  std::optional<InterruptTest> interrupts_;
  bpf::Confinement confinement_;
  std::optional<Clock::time_point> thread_gone_since_;
  bpf::Attacher attacher_;
  Overhead overhead_;
  const void* owner_ = nullptr;
  std::function<void(const void*)> on_drop_;
  bool has_said_cost_ = false, has_dropped_ = false;
  std::map<ProbeId, bpf::Attachment> attachments_;
  std::map<ProbeId, Relay> relays_;  ///< These are for the batches of kprobes of which some may be dropped.
  std::vector<bpf::Attachment> tracepoints_;
  std::uint64_t started_ns_ = 0, stopped_ns_ = 0;
  ProbeId next_probe_ = 0;
  unsigned late_readings_ = 0;  ///< They are counted once `must_stop` is true.
  std::uint64_t unread_ = 0;
  ImageWatch images_;
  Diversions diversions_;
  std::set<std::string> kernel_functions_;  ///< Those that have probes.
  std::vector<std::function<void()>> chores_;
  std::vector<std::function<Result<void>()>> last_steps_;
  TraceSummary summary_{.missed = 0};
};

}  // namespace probeline
