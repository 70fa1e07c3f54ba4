#include "calls/failure_watch.h"

#include "base/cursor.h"
#include "calls/system_calls.h"
#include "trace/hooks.h"

namespace probeline {
namespace {

using namespace bpf;

constexpr std::int32_t first_restart_error = 512;  ///< From here on, a program never sees them.

struct FailureRecord {
  RecordHeader header;
  std::uint64_t entry;  ///< The link address of the system call's, or 0 for netlink.
  std::uint64_t error;
};

/// Goes on only if r0 is an error, and leaves it in `saved`.
void emit_error_test(Assembler& program, Label otherwise) {
  program.jump_if(BPF_JSGE, r0, 0, otherwise);
  program.jump_if(BPF_JSLE, r0, -first_restart_error, otherwise);
  program.move(saved, r0);
}

/// With the entry in r0.
void emit_failure(SiteProgram& program, const Tracer& tracer, Label done) {
  program.move(also_saved, r0);
  tracer.emit_reserve(program, sizeof(FailureRecord), done);
  emit_header(program, FailureWatch::site);
  program.store(record, offsetof(FailureRecord, entry), also_saved);
  program.store(record, offsetof(FailureRecord, error), saved);
  Tracer::emit_submit(program);
  program.place(done);
  program.leave();
}

}  // namespace

Result<void> FailureWatch::attach(Workspace& workspace, Tracer& tracer) {
  kernel_ = TRY(workspace.open({}));
  const SystemCallRules& rules = *kernel_->arch->kernel.system_calls;
  const auto table = kernel_->symbols().address_of("sys_call_table");
  if (!table)
    return fail(ErrorKind::no_data, "The kernel's table of system calls cannot be found. {}", kernel_->no_debug);
  const std::uint64_t slide = TRY(workspace.to_runtime(*kernel_, {})).value;
  const Symbol& symbol = *kernel_->symbols().named("sys_call_table").front();
  const std::uint64_t count = (symbol.has_stated_size ? symbol.size : symbol.kallsyms_size) / 8;

  // The table in memory has the addresses that a relocatable image lacks.
  SiteProgram at_exit(false);
  const Label done = at_exit.label();
  const Expression registers = leaf(Operation::tracepoint_argument, 0);
  const Expression number = load(plus(registers, rules.saved_number), 4);
  at_exit.evaluate(leaf(Operation::tracepoint_argument, 1), done);
  emit_error_test(at_exit, done);
  at_exit.evaluate(extract(load(plus(current_task(), rules.is_compat.offset), 4), rules.is_compat.bit, 1, false), done);
  at_exit.jump_if(BPF_JNE, r0, 0, done);
  at_exit.evaluate(number, done);
  at_exit.jump_if(BPF_JGE, r0, static_cast<std::int32_t>(count), done);
  at_exit.evaluate(plus(load(plus(combine(Operation::multiply, number, constant(8)), table->value + slide), 8), -slide),
                   done);
  emit_failure(at_exit, tracer, done);
  TRY(tracer.attach_to_tracepoint("sys_exit", at_exit));

  const auto reply = kernel_->symbols().address_of("netlink_ack");
  if (!reply) return {};
  SiteProgram at_reply(false);
  const Label is_no_error = at_reply.label();
  at_reply.evaluate(extract(read_register(kernel_->arch->argument_registers[2]), 0, 32, true), is_no_error);
  emit_error_test(at_reply, is_no_error);
  at_reply.set(r0, 0);
  emit_failure(at_reply, tracer, is_no_error);
  return tracer.attach({TRY(hook_at(*kernel_, TRY(kernel_->locate(*reply)))), at_reply});
}

void FailureWatch::take(const Record& record) {
  const auto failure = Cursor(record.bytes).read<FailureRecord>();
  const std::string name = failure.entry == 0 ? std::string(netlink) : system_call_name(*kernel_, {failure.entry});
  auto known = std::ranges::find_if(failures_, [&](const FailedCalls& one) {
    return one.system_call == name && one.returned.number == failure.error;
  });
  if (known == failures_.end()) known = failures_.insert(known, {name, show_error(failure.error)});
  std::rotate(known, known + 1, failures_.end());
  ++failures_.back().count;
}

}  // namespace probeline
