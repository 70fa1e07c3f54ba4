#include "causes/stored_errors.h"

#include "base/errno_names.h"
#include "base/report.h"
#include "base/text.h"
#include "resolve/frames.h"
#include "statements/executions.h"

namespace probeline {
namespace {

struct ErrorStore {
  const char* tracepoint;  ///< Its first argument is the object.
  std::string_view tag, member, expression;
  std::string_view inode_number;  ///< This tells the object from an earlier one at its address.
  std::string_view in_task_state;
  std::string_view system_calls;
};

constexpr auto error_stores = std::to_array<ErrorStore>({
    {"inet_sk_error_report", "sock", "sk_err", "sk->sk_err", "sk_socket.file.f_inode.i_ino", "socket",
     "connect read readv recvfrom recvmsg recvmmsg write writev sendto sendmsg sendmmsg splice"},
    {"filemap_set_wb_err", "address_space", "wb_err", "mapping->wb_err", "host.i_ino", "mapping",
     "fsync fdatasync sync_file_range write pwrite64 writev pwritev pwritev2"},
});

bool is_among(std::string_view name, std::string_view names) { return std::ranges::count(split(names), name) != 0; }

/// Makes a stack start at the store, if the first function near its top that stores to the member does so on one line.
std::vector<ImageAddress> from_the_store(std::vector<ImageAddress> calls, std::uint64_t offset) {
  constexpr std::ptrdiff_t most_helpers = 3;
  const auto is_the_store = [&](const MicroOperation& operation) {
    return operation.opcode == Opcode::store && std::cmp_equal(operation.displacement, offset) &&
           operation.b != Input();
  };
  for (auto call = calls.begin(); call != calls.end() && call - calls.begin() < most_helpers; ++call) {
    const auto position = call->image->locate(call->address);
    if (!position) break;
    std::vector<Position> stores;
    for (const Instruction& instruction : flow_graph_of(*call->image, *position).instructions) {
      const auto store = std::ranges::any_of(instruction.operations, is_the_store)
                             ? call->image->locate(instruction.address)
                             : fail(Error());
      if (store && (stores.empty() || frames_of(*store) != frames_of(stores.front()))) stores.push_back(*store);
    }
    if (stores.size() == 1) call->address = stores.front().address;
    if (!stores.empty()) return {call, calls.end()};
  }
  return calls;
}

}  // namespace

bool StoredErrors::concern(std::string_view system_call) {
  return system_call.empty() || std::ranges::any_of(error_stores, [&](const ErrorStore& one) {
           return is_among(system_call, one.system_calls);
         });
}

void StoredErrors::attach(KernelState& kernel, const Tracer& tracer) {
  for (const ErrorStore& store : error_stores) {
    const Capture::Root object{store.tag, leaf(Operation::tracepoint_argument, 0)};
    Capture values(kernel.types);
    values.add("error", object, store.member);
    values.add("inode number", object, store.inode_number);
    const auto attached =
        EventNotes::create(tracer, std::move(values)).and_then([&](std::unique_ptr<EventNotes> notes) {
          bpf::SiteProgram program(false);
          const bpf::Label done = program.label();
          // A socket also reports timestamps this way.
          program.evaluate(member_value(kernel.types, object, store.member), done);
          program.jump_if(BPF_JEQ, bpf::r0, 0, done);
          notes->emit(program, object.pointer, done);
          notes_[store.tracepoint] = std::move(notes);
          return bpf::attach_to_tracepoint(store.tracepoint, program).map([&](bpf::Attachment one) {
            attachments_.push_back(std::move(one));
          });
        });
    if (!attached)
      detail(kernel.workspace().options(), "Stores to {} are not seen. {}", store.expression, attached.error());
  }
}

Cause StoredErrors::find(const Failed& failed) {
  constexpr std::size_t most_reported = 1 << 16;
  for (const ErrorStore& store : error_stores) {
    const auto notes = notes_.find(store.tracepoint);
    if (notes == notes_.end() || !is_among(failed.call.system_call, store.system_calls)) continue;
    const auto note = notes->second->find(failed.task.number(store.in_task_state));
    // An errseq_t has a counter above the error.
    if (!note || !std::cmp_equal(note->values.number("error") & largest_errno, failed.error()) ||
        note->values.number("inode number") != failed.task.number("mapping's inode number") ||
        note->task.time_ns > failed.end_ns)
      continue;
    if (reported_.size() == most_reported) reported_.erase(reported_.begin());
    if (!reported_.emplace(note->task.time_ns, failed.task.number("file")).second) continue;

    const std::vector<ImageAddress> calls =
        from_the_store(calls_on_stack(failed.kernel.workspace(), note->stack),
                       failed.kernel.types.offset_of(store.tag, store.member).value_or(0));
    Party party = party_of_note(failed.kernel, *note, calls, Party::Role::set);
    party.object = store.expression;
    party.how = fmt::format("stored {} in {}", errno_name(failed.error()), store.expression);
    // A task that has its socket locked is left the packets that come meanwhile.
    const bool is_own = party.task && party.task->tid == failed.call.task.tid;
    return {fmt::format("The error was stored in {} by {}, in {}.", store.expression,
                        is_own ? "the task itself" : label_of(party),
                        party.frames.empty() ? "an unknown function" : party.frames.front().function),
            {party}};
  }
  return {};
}

}  // namespace probeline
