#include "trace/interrupts.h"

#include <array>

#include "bpf/site_program.h"
#include "btf/types.h"

namespace probeline {
namespace {

using namespace bpf;

constexpr std::int32_t softirq_kinds = 16;

/// Each CPU has one. Tasks are known by their address.
struct SoftirqState {
  std::uint64_t interrupted_task;  ///< It is 0 unless a soft interrupt runs that this task did not raise.
  std::array<std::uint64_t, softirq_kinds> raised_by;
};

/// Points r1 at the entry of `raised_by` for the tracepoint's soft interrupt, in the state that `saved` points to.
void emit_raiser(Assembler& program) {
  program.load(r2, context, 0);
  program.compute_with(BPF_AND, r2, softirq_kinds - 1);
  program.compute_with(BPF_LSH, r2, 3);
  program.point(r1, saved, offsetof(SoftirqState, raised_by));
  program.compute(BPF_ADD, r1, r2);
}

}  // namespace

Result<InterruptTest> InterruptTest::create(bool owns_softirqs) {
  InterruptTest test;
  TRY(test.find_preempt_count());
  SiteProgram trial(false);
  const Label done = trial.label();
  test.emit(trial, done);
  trial.place(done);
  trial.leave();
  TRY(load_program(BPF_PROG_TYPE_RAW_TRACEPOINT, trial));
  if (!owns_softirqs) TRY(test.watch_softirqs());
  return test;
}

Result<void> InterruptTest::find_preempt_count() {
  const auto types = TRY(BtfTypes::of_running_kernel());
  // The kernels that have this variable count in bits 16 to 23 how often interrupts were switched off.
  hardirq_shift_ = types->variable("local_interrupt_disable_state") ? 24 : 16;
  count_variable_ = types->variable("__preempt_count");
  if (count_variable_) return {};
  // x86-64 had it in a structure from Linux 6.2 to 6.14, and arm64 has it at the start of each task.
  count_variable_ = types->variable("pcpu_hot");
  const auto member = types->structure(count_variable_ ? "pcpu_hot" : "thread_info").member("preempt_count");
  if (!member) return fail(ErrorKind::unsupported, "The kernel's BTF does not say where its preempt_count is.");
  count_offset_ = static_cast<std::int64_t>(member->bit_offset / 8);
  return {};
}

/// Points `saved` at this CPU's state, and leaves the current task in r0.
void InterruptTest::emit_state_lookup(Assembler& program, Label otherwise) const {
  program.find_per_cpu(saved, softirqs_.get(), otherwise);
  program.call(BPF_FUNC_get_current_task);
}

Result<void> InterruptTest::watch_softirqs() {
  softirqs_ = TRY(create_map(BPF_MAP_TYPE_PERCPU_ARRAY, 4, sizeof(SoftirqState), 1));
  const auto watch = [&](const char* tracepoint, const std::function<void(Assembler&, Label)>& emit_body) {
    SiteProgram program(false);
    const Label done = program.label();
    emit_body(program, done);
    program.place(done);
    program.leave();
    return attach_to_tracepoint(tracepoint, program).map([&](Attachment one) { watchers_.push_back(std::move(one)); });
  };
  TRY(watch("softirq_exit", [&](Assembler& program, Label done) {
    emit_state_lookup(program, done);
    program.store_number(saved, offsetof(SoftirqState, interrupted_task), 0);
  }));
  TRY(watch("softirq_entry", [&](Assembler& program, Label done) {
    emit_state_lookup(program, done);
    emit_raiser(program);
    program.load(r2, r1, 0);
    program.store_number(r1, 0, 0);
    program.jump_if_register(BPF_JEQ, r0, r2, done);
    program.store(saved, offsetof(SoftirqState, interrupted_task), r0);
  }));
  return watch("softirq_raise", [&](Assembler& program, Label done) {
    emit(program, done);
    emit_state_lookup(program, done);
    emit_raiser(program);
    program.store(r1, 0, r0);
  });
}

void InterruptTest::emit(Assembler& program, Label otherwise) const {
  if (count_variable_) {
    program.set_kernel_variable(r1, *count_variable_);
    program.call(BPF_FUNC_this_cpu_ptr);
    program.load(r0, r0, count_offset_, BPF_W);
  } else {
    program.call(BPF_FUNC_get_current_task);
    program.read_kernel(r0, count_offset_, 4);
  }
  // Four bits count hard interrupts, and the next four NMIs. A kprobe that traps adds one to both.
  program.compute_with(BPF_RSH, r0, hardirq_shift_);
  program.move(r1, r0);
  program.compute_with(BPF_RSH, r1, 4);
  for (const Register count : {r0, r1}) program.compute_with(BPF_AND, count, 0xf);
  program.jump_if_register(BPF_JGT, r0, r1, otherwise);
  if (!softirqs_) return;
  emit_state_lookup(program, otherwise);
  program.load(r1, saved, offsetof(SoftirqState, interrupted_task));
  program.jump_if_register(BPF_JEQ, r0, r1, otherwise);
}

}  // namespace probeline
