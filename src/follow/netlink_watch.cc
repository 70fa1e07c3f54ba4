#include "follow/netlink_watch.h"

#include "base/cursor.h"
#include "btf/parameters.h"
#include "follow/exit_plan.h"
#include "statements/executions.h"
#include "trace/hooks.h"

namespace probeline {
namespace {

using namespace bpf;

/// The message of an acknowledgement follows this.
struct ReplyRecord {
  RecordHeader header;
  std::int64_t error;
  std::uint64_t caller;  ///< The distance from netlink_ack to where it returns, or 0 for the end of a dump.
};

/// Starts a record with the error that is in `saved`.
void emit_reply(SiteProgram& program, const Tracer& tracer, std::uint32_t size, Label otherwise) {
  program.jump_if(BPF_JSGE, saved, 0, otherwise);
  tracer.emit_reserve(program, size, otherwise);
  emit_header(program, NetlinkWatch::site);
  program.store(record, offsetof(ReplyRecord, error), saved);
  program.store_number(record, offsetof(ReplyRecord, caller), 0);
}

}  // namespace

Result<void> NetlinkWatch::attach(Workspace& workspace, Tracer& tracer) {
  kernel_ = TRY(workspace.open({}));
  const auto entry = kernel_->symbols().address_of("netlink_ack");
  if (!entry) return {};
  TRY(watch_acknowledgements(workspace, tracer, *entry));
  const auto watched = watch_dumps(workspace, tracer);
  if (!watched && watched.error().kind == ErrorKind::interrupted) return watched;
  if (!watched) gap_ = compose("An error that ends a netlink dump is not seen. {}", watched.error());
  return {};
}

Result<void> NetlinkWatch::watch_acknowledgements(Workspace& workspace, Tracer& tracer, LinkAddress entry) {
  acknowledger_ = entry;
  const auto argument = [&](unsigned number) { return read_register(kernel_->arch->argument_registers[number]); };
  SiteProgram program = program_at(workspace, *kernel_, entry);
  std::uint32_t size = sizeof(ReplyRecord);
  message_ = *plan_cast(load(argument(message_argument), 8), "string");
  lay_out(message_, program, size);

  const Label done = program.label();
  const Label has_no_caller = program.label();
  program.evaluate(extract(argument(error_argument), 0, 32, true), done);
  program.move(saved, r0);
  emit_reply(program, tracer, size, done);
  program.evaluate(combine(Operation::subtract, return_address_at_entry(), image_address(*kernel_, entry)),
                   has_no_caller);
  program.store(record, offsetof(ReplyRecord, caller), r0);
  program.place(has_no_caller);
  emit_reading(program, message_);
  Tracer::emit_submit(program);
  program.place(done);
  program.leave();
  return tracer.attach({TRY(hook_at(*kernel_, TRY(kernel_->locate(entry)))), program});
}

// The call of netlink_dump that ends a dump returns 0, and leaves the error that it has sent in the socket.
Result<void> NetlinkWatch::watch_dumps(Workspace& workspace, Tracer& tracer) {
  constexpr std::size_t most_dumps = 1024;
  const auto address = kernel_->symbols().address_of("netlink_dump");
  if (!address) return fail(ErrorKind::not_found, "This kernel has no function netlink_dump of its own.");
  const Type socket = TRY(kernel_->btf())->types().structure("netlink_sock");
  const auto error = socket.member("dump_done_errno"), is_running = socket.member("cb_running");
  if (!error || !is_running) return fail(ErrorKind::no_data, "The layout of struct netlink_sock is unknown.");

  dumps_ = TRY(CallTable::create(tracer, 8, most_dumps));
  const auto write_exit = [this, &tracer, error, is_running](SiteProgram& program, const Exit& exit, Label done) {
    const std::int64_t key = dumps_->emit_find_ending(program, exit, done);
    program.load(also_saved, record, 0);
    dumps_->emit_forget(program, key);
    program.evaluate(extract(read_register(kernel_->arch->return_register), 0, 32, true), done);
    program.jump_if(BPF_JNE, r0, 0, done);
    program.read_kernel(also_saved, static_cast<std::int64_t>(is_running->bit_offset / 8), 1);
    program.jump_if(BPF_JNE, r0, 0, done);
    program.read_kernel(also_saved, static_cast<std::int64_t>(error->bit_offset / 8), 4);
    program.move(saved, r0);
    program.extend_int(saved);
    emit_reply(program, tracer, sizeof(ReplyRecord), done);
    Tracer::emit_submit(program);
    return Result<void>();
  };
  const Position entry = TRY(kernel_->locate(*address));
  dump_exits_ = TRY(ExitWatch::start(tracer, TRY(plan_exits(*kernel_, entry, flow_graph_of(*kernel_, entry))), &*dumps_,
                                     placer_of(workspace), write_exit));
  SiteProgram program = program_at(workspace, *kernel_, *address);
  const Label done = program.label();
  dump_exits_->emit_entry(program, *dumps_, done);
  program.evaluate(read_register(kernel_->arch->argument_registers.front()), done);
  program.store(record, 0, r0);
  program.place(done);
  program.leave();
  return tracer.attach({TRY(hook_at(*kernel_, entry)), program});
}

CallOutcome NetlinkWatch::decode(const Record& record) const {
  const auto reply = Cursor(record.bytes).read<ReplyRecord>();
  const Symbol* caller = reply.caller != 0 ? kernel_->symbols().function_at(acknowledger_ + reply.caller) : nullptr;
  return {.system_call = std::string(netlink),
          .task = record.task,
          .result = reply.error,
          .part_start_ns = record.task.time_ns,
          .message = reply.caller != 0 ? decode_value(message_, record.bytes).bytes : "",
          .bypasses_netlink_rcv_skb =
              caller == nullptr || symbol_stem(kernel_->symbols().name(*caller)) != "netlink_rcv_skb"};
}

}  // namespace probeline
