#include "causes/fatal_signals.h"

#include <unistd.h>

#include <csignal>
#include <cstring>

#include "base/cursor.h"
#include "base/report.h"
#include "trace/hooks.h"

namespace probeline {
namespace {

using namespace bpf;

struct ExitRecord {
  RecordHeader header;
  std::uint64_t key;
  std::uint64_t start_ns;
};

/// A process is known by its `signal_struct`, whose alignment leaves the low bits for the signal.
Expression key_of(KernelTypes& types, const Capture::Root& task, const Expression& signal) {
  return combine(Operation::add, combine(Operation::shift_left, member_value(types, task, "signal"), constant(8)),
                 signal);
}

/// Leaves in `saved` the last mapping that the search for an address comes to in the current task's maple tree.
void emit_find_mapping(SiteProgram& program, KernelTypes& types, const Expression& address) {
  constexpr int deepest_tree = 5, pivots_with_gaps = 9, pivots = 15, first_pivot = 8;
  const auto leaf_type = types.enumerator("maple_leaf_64"), type_with_gaps = types.enumerator("maple_arange_64");
  const Label done = program.label();
  const StackSlot wanted = program.reserve(8), type = program.reserve(8);
  const StackSlot limits = program.reserve(std::size_t{8} * pivots);
  program.set(saved, 0);
  if (leaf_type && type_with_gaps) {
    program.evaluate(address, done);
    program.store(frame, wanted, r0);
    program.evaluate(member_value(types, {"task_struct", current_task()}, "mm.mm_mt.ma_root"), done);
    program.move(saved, r0);
  }
  for (int level = 0; leaf_type && type_with_gaps && level < deepest_tree; ++level) {
    const Label has_count = program.label(), has_slot = program.label();
    program.move(r0, saved);
    program.compute_with(BPF_RSH, r0, 3);
    program.compute_with(BPF_AND, r0, 0xf);
    program.store(frame, type, r0);
    program.compute_with(BPF_AND, saved, ~0xff);
    program.point(r1, frame, limits);
    program.set(r2, std::size_t{8} * pivots);
    program.point(r3, saved, first_pivot);
    program.call(BPF_FUNC_probe_read_kernel);
    program.load(r0, frame, type);
    program.set(r3, pivots_with_gaps);
    program.jump_if(BPF_JEQ, r0, static_cast<std::int32_t>(*type_with_gaps), has_count);
    program.set(r3, pivots);
    program.place(has_count);
    program.move(r0, r3);
    program.compute_with(BPF_LSH, r0, 3);
    program.compute(BPF_ADD, saved, r0);
    program.load(r2, frame, wanted);
    for (int index = 0; index < pivots; ++index) {
      program.jump_if(BPF_JEQ, r3, index, has_slot);
      program.load(r1, frame, limits + std::int64_t{8} * index);
      program.compute_with(BPF_SUB, r1, 1);  // An unused pivot is 0, and stands for the end.
      program.compute_with(BPF_SUB, r2, index == 0 ? 1 : 0);
      program.jump_if_register(BPF_JGE, r1, r2, has_slot);
      program.compute_with(BPF_ADD, saved, 8);
    }
    program.place(has_slot);
    program.read_kernel(saved, first_pivot);
    program.move(saved, r0);
    program.load(r0, frame, type);
    program.jump_if(BPF_JEQ, r0, static_cast<std::int32_t>(*leaf_type), done);
  }
  program.place(done);
}

std::string reason_for_fault(int signal, int code, const Capture::Values& values) {
  constexpr std::uint64_t readable = 1, writable = 2, executable = 4;  // VM_READ, VM_WRITE and VM_EXEC
  const std::uint64_t address = values.number("address"), start = values.number("start");
  const bool is_mapped = start <= address && address < values.number("end");
  const std::string file = is_mapped ? path_in_sentence(values.text("file")) : "";
  if (signal == SIGSEGV && code == SEGV_MAPERR)
    return fmt::format("It used the address {:#x}, where nothing is mapped.", address);
  if (signal == SIGSEGV && code == SEGV_ACCERR && is_mapped) {
    const auto letter = [&](std::uint64_t flag, char shown) {
      return (values.number("flags") & flag) != 0 ? shown : '-';
    };
    return fmt::format("It used the address {:#x} in a way that its mapping{} does not allow, which is {}{}{}.",
                       address, file.empty() ? "" : " of " + file, letter(readable, 'r'), letter(writable, 'w'),
                       letter(executable, 'x'));
  }
  if (signal == SIGBUS && code == BUS_ADRERR && !file.empty()) {
    const std::uint64_t offset =
        values.number("first page") * static_cast<std::uint64_t>(getpagesize()) + address - start;
    if (offset >= values.number("file size"))
      return fmt::format("It used byte {} of its mapping of {}, and that file has only {} bytes.", offset, file,
                         values.number("file size"));
    return fmt::format("It used byte {} of its mapping of {}, and the kernel could not give it that page.", offset,
                       file);
  }
  return fmt::format("The processor trapped at the address {:#x}, with si_code {}.", address, code);
}

}  // namespace

std::string name_of_signal(int signal) {
  const char* name = sigabbrev_np(signal);
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

Result<void> FatalSignals::attach() {
  TRY(watch_senders());
  TRY(watch_exits());
  if (const auto watched = watch_memory_shortage(); !watched)
    detail(kernel_.workspace().options(), "The limit behind an OOM kill is not seen. {}", watched.error());
  return {};
}

Result<void> FatalSignals::watch_senders() {
  constexpr int was_delivered = 0;  // TRACE_SIGNAL_DELIVERED
  KernelTypes& types = kernel_.types;
  const auto argument = [](std::uint64_t number) { return leaf(Operation::tracepoint_argument, number); };
  const Expression signal = extract(argument(0), 0, 8, false);
  const Capture::Root information{"kernel_siginfo", argument(1)}, target{"task_struct", argument(2)};
  const Capture::Root mapping{"vm_area_struct", nullptr};
  Capture values(types);
  values.add_number("information", information.pointer);
  values.add("code", information, "si_code");
  values.add("address", information, "_sifields._sigfault._addr");
  values.add("start", mapping, "vm_start");
  values.add("end", mapping, "vm_end");
  values.add("flags", mapping, "vm_flags");
  values.add("first page", mapping, "vm_pgoff");
  values.add("file size", mapping, "vm_file.f_inode.i_size");
  values.add_text("file", mapping, "vm_file.f_path.dentry.d_name.name", 128);
  signals_ = TRY(EventNotes::create(tracer_, std::move(values)));

  SiteProgram program(false);
  const Label done = program.label(), has_mapping = program.label(), is_fault = program.label();
  program.evaluate(extract(argument(4), 0, 32, false), done);
  program.jump_if(BPF_JNE, r0, was_delivered, done);
  program.evaluate(signal, done);
  for (const int harmless : {SIGCHLD, SIGCONT, SIGURG, SIGWINCH}) program.jump_if(BPF_JEQ, r0, harmless, done);
  // A signal with a handler is common, and kills nobody.
  const Expression action =
      combine(Operation::multiply, plus(signal, UINT64_MAX), constant(types.structure("k_sigaction").size()));
  const Capture::Root handlers{"sighand_struct",
                               combine(Operation::add, member_value(types, target, "sighand"), action)};
  program.evaluate(member_value(types, handlers, "action.0.sa.sa_handler"), done);
  program.jump_if(BPF_JNE, r0, 0, done);
  program.set(saved, 0);
  program.evaluate(signal, done);
  program.jump_if(BPF_JEQ, r0, SIGSEGV, is_fault);
  program.jump_if(BPF_JNE, r0, SIGBUS, has_mapping);
  program.place(is_fault);
  emit_find_mapping(program, types, member_value(types, information, "_sifields._sigfault._addr"));
  program.place(has_mapping);
  signals_->emit(program, key_of(types, target, signal), done);
  attachments_.push_back(TRY(attach_to_tracepoint("signal_generate", program)));
  return {};
}

Result<void> FatalSignals::watch_exits() {
  constexpr std::uint64_t signal_bits = 7;
  KernelTypes& types = kernel_.types;
  const Capture::Root task{"task_struct", current_task()};
  const Expression signal = extract(member_value(types, task, "signal.group_exit_code"), 0, signal_bits, false);
  SiteProgram program(false);
  const Label done = program.label();
  program.evaluate(signal, done);
  program.jump_if(BPF_JEQ, r0, 0, done);
  // Only the last thread reports it.
  program.evaluate(member_value(types, task, "signal.live"), done);
  program.jump_if(BPF_JNE, r0, 0, done);
  program.evaluate(key_of(types, task, signal), done);
  program.move(saved, r0);
  program.evaluate(member_value(types, task, "group_leader.start_time"), done);
  program.move(also_saved, r0);
  tracer_.emit_reserve(program, sizeof(ExitRecord), done);
  program.store(record, offsetof(ExitRecord, key), saved);
  program.store(record, offsetof(ExitRecord, start_ns), also_saved);
  emit_header(program, site);
  Tracer::emit_submit(program);
  program.place(done);
  program.leave();
  attachments_.push_back(TRY(attach_to_tracepoint("sched_process_exit", tracer_.filtered(program))));
  return {};
}

// No tracepoint has the cgroup whose limit was reached, which may be any of those above the victim's.
Result<void> FatalSignals::watch_memory_shortage() {
  OpenImage& image = kernel_.image();
  const auto entry = image.symbols().address_of("out_of_memory");
  if (!entry) return fail(ErrorKind::not_found, "This kernel has no function out_of_memory.");
  const Capture::Root shortage{"oom_control", read_register(image.arch->argument_registers.front())};
  Capture values(kernel_.types);
  values.add("cgroup", shortage, "memcg.css.cgroup");
  values.add("limit", shortage, "memcg.memory.max");
  values.add("used", shortage, "memcg.memory.usage");
  shortages_ = TRY(EventNotes::create(tracer_, std::move(values)));
  SiteProgram program = program_at(kernel_.workspace(), image, *entry);
  shortages_->emit(program, current_task(), program.label());
  attachments_.push_back(TRY(attacher_.attach(TRY(hook_at(image, TRY(image.locate(*entry)))), program, {})));
  return {};
}

Cause FatalSignals::out_of_memory(const EventNote& note) {
  const auto shortage = shortages_ ? shortages_->find(note.values.number("task")) : std::nullopt;
  if (!shortage) return {"The OOM killer chose it."};
  if (shortage->values.number("cgroup") == 0) return {"The OOM killer chose it, and no cgroup's limit was the cause."};
  const std::string path = name_of_cgroup(kernel_.object("cgroup", shortage->values.number("cgroup")));
  const auto in_bytes = [&](std::string_view name) {
    return static_cast<std::int64_t>(shortage->values.number(name)) * getpagesize();
  };
  return {fmt::format("The OOM killer chose it. The cgroup {} is limited by memory.max, which is {}, with {} in use.",
                      path_in_sentence(path), in_bytes("limit"), in_bytes("used")),
          {},
          Denial{Denial::Kind::limit,
                 "memory.max",
                 {number_detail("value", in_bytes("limit")), number_detail("used", in_bytes("used")),
                  text_detail("cgroup", path)}}};
}

Cause FatalSignals::cause_of(int signal, const EventNote& note, const Task& victim) {
  constexpr std::uint64_t from_kernel = 1;  // SEND_SIG_PRIV; SEND_SIG_NOINFO is 0.
  Party sender = party_of_note(kernel_, note, calls_on_stack(kernel_.workspace(), note.stack), Party::Role::sent);
  sender.object = name_of_signal(signal);
  sender.how = "sent " + sender.object;
  const std::uint64_t information = note.values.number("information");
  const int code = information > from_kernel ? static_cast<int>(note.values.number("code")) : SI_KERNEL;
  const bool is_own = sender.task && sender.task->pid == victim.pid;
  if (std::ranges::count(sender.frames, "out_of_memory", &Frame::function) != 0) return out_of_memory(note);
  if (is_own && code > 0 && code != SI_KERNEL &&
      (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE))
    return {reason_for_fault(signal, code, note.values)};
  if (is_own && signal == SIGPIPE && information == 0)
    return {"It wrote to a pipe or socket that nobody reads any more.", {sender}};
  if (code <= 0 && sender.task)
    return {is_own ? "It sent that to itself." : fmt::format("It was sent by {}.", label_of(sender)), {sender}};
  return {fmt::format("The kernel sent it, in {}.", label_of(sender)), {sender}};
}

Call FatalSignals::explain(const Record& record) {
  const auto exit = Cursor(record.bytes).read<ExitRecord>();
  const int signal = static_cast<int>(exit.key & 0xff);
  Call call{.task = record.task, .knows_off_cpu = false, .signal = name_of_signal(signal)};
  kernel_.forget();
  const auto note = signals_->find(exit.key);
  if (!note || note->task.time_ns < exit.start_ns || note->task.time_ns > record.task.time_ns) {
    call.caveats.emplace_back("The signal was not seen being sent, as happens when the kernel ends a process at once.");
    return call;
  }
  give_cause(call, cause_of(signal, *note, record.task));
  return call;
}

}  // namespace probeline
