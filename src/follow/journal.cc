#include "follow/journal.h"

#include "base/cursor.h"
#include "bpf/objects.h"

namespace probeline {
namespace {

using namespace bpf;

constexpr std::size_t most_open_calls = 1024;
constexpr Register journal = also_saved;

using Key = std::array<std::uint64_t, 2>;

/// A call's payload starts with this, and goes on with its events.
struct JournalHeader {
  RecordHeader record;
  std::uint32_t used;
  std::uint32_t part;
  Journal::Part::Kind kind;
  std::uint32_t is_marked;
  Key outer_call;  ///< Zeros if the task is in no other.
  CountedSlot output;
};

struct TaskState {
  Key call;
  std::uint64_t off_cpu_since;
  std::uint64_t off_cpu_ns;
};

/// A part leaves the kernel once it is this full, wanted or not. Registers make an event about three times as large.
std::int32_t full_part(const Journal::Features& features) { return features.has_registers ? 6144 : 2048; }

}  // namespace

Result<std::unique_ptr<Journal>> Journal::create(Tracer& tracer, Features features) {
  const auto part_size = static_cast<std::uint32_t>(full_part(features));
  CallTable calls = TRY(CallTable::create(tracer, sizeof(JournalHeader) + part_size + largest_event, most_open_calls,
                                          features.has_ledger ? LossCause::path_only : LossCause::too_many_calls));
  std::unique_ptr<Journal> self(new Journal(tracer, features, std::move(calls)));
  if (features.has_callees || features.is_timed)
    self->tasks_ = TRY(create_map(BPF_MAP_TYPE_HASH, 8, sizeof(TaskState), 2 * most_open_calls));
  if (features.is_timed) TRY(self->watch_scheduler());
  if (features.sample_period_ns != 0) TRY(self->start_sampling());
  return self;
}

Result<void> Journal::clear() const {
  if (tasks_) clear_map(tasks_, 8);
  return calls_.clear();
}

void Journal::emit_stack(SiteProgram& program, StackSite site) const {
  const Label done = program.label();
  emit_find_for_task(program, done);
  emit_event(program, {.site = site, .size = stack_event_size}, nullptr, done);
  program.move(r1, context);
  program.point(r2, record, sizeof(EventHeader));
  program.set(r3, stack_top_at - sizeof(EventHeader));
  program.set(r4, 0);
  program.call(BPF_FUNC_get_stack);
  program.store(record, offsetof(EventHeader, value), r0);
  if (site == sample) emit_stack_top(program, stack_top_at);
  emit_flush(program);
  program.place(done);
}

Result<void> Journal::start_sampling() {
  SiteProgram program(false);
  emit_stack(program, sample);
  program.leave();
  std::ranges::move(TRY(attach_to_timers(features_.sample_period_ns, program)), std::back_inserter(helpers_));
  return {};
}

Result<void> Journal::watch_scheduler() {
  SiteProgram program(false);
  if (features_.sample_period_ns != 0) emit_stack(program, sleep);
  for (const bool is_leaving : {true, false}) {
    const Label done = program.label();
    const StackSlot task = program.reserve(8);
    program.load(r0, context, is_leaving ? 8 : 16);
    program.store(frame, task, r0);
    program.call_on_map(BPF_FUNC_map_lookup_elem, tasks_.get(), task);
    program.jump_if(BPF_JEQ, r0, 0, done);
    program.move(saved, r0);
    program.call(BPF_FUNC_ktime_get_ns);
    if (is_leaving) {
      program.store(saved, offsetof(TaskState, off_cpu_since), r0);
    } else {
      program.load(r1, saved, offsetof(TaskState, off_cpu_since));
      program.jump_if(BPF_JEQ, r1, 0, done);
      program.compute(BPF_SUB, r0, r1);
      program.add_atomically(saved, offsetof(TaskState, off_cpu_ns), r0);
    }
    program.place(done);
  }
  program.leave();
  helpers_.push_back(TRY(attach_to_tracepoint("sched_switch", program)));
  return {};
}

void Journal::emit_begin(SiteProgram& program, std::int64_t key) const {
  program.move(journal, record);
  emit_header(program, 0);
  if (!tasks_) return;

  const StackSlot task = program.reserve(8);
  const StackSlot blank = program.reserve(sizeof(TaskState));
  for (std::int64_t at = 0; at < std::int64_t{sizeof(TaskState)}; at += 8) program.store_number(frame, blank + at, 0);
  program.call(BPF_FUNC_get_current_task);
  program.store(frame, task, r0);
  program.point(r3, frame, blank);
  program.set(r4, BPF_NOEXIST);
  program.call_on_map(BPF_FUNC_map_update_elem, tasks_.get(), task);
  const Label done = program.label();
  program.call_on_map(BPF_FUNC_map_lookup_elem, tasks_.get(), task);
  program.jump_if(BPF_JEQ, r0, 0, done);
  program.copy(journal, offsetof(JournalHeader, outer_call), r0, 0, sizeof(Key));
  program.copy(r0, 0, frame, key, sizeof(Key));
  program.place(done);
}

void Journal::emit_find(SiteProgram& program, const CallKey& key, Label otherwise) const {
  calls_.emit_find(program, key, otherwise);
  program.move(journal, record);
}

void Journal::emit_find_for_task(Assembler& program, Label otherwise) const {
  program.call_for_task(BPF_FUNC_map_lookup_elem, tasks_.get());
  program.jump_if(BPF_JEQ, r0, 0, otherwise);
  const StackSlot key = program.reserve(sizeof(Key));
  program.copy(frame, key, r0, 0, sizeof(Key));
  calls_.emit_lookup(program, key, otherwise);
  program.move(journal, record);
}

/// Points `record` at the new event.
void Journal::emit_room(Assembler& program, std::uint32_t size, Label otherwise) const {
  program.load(r1, journal, offsetof(JournalHeader, used), BPF_W);
  program.jump_if(BPF_JGT, r1, full_part(features_), otherwise);
  program.point(record, journal, sizeof(JournalHeader));
  program.compute(BPF_ADD, record, r1);
  program.compute_with(BPF_ADD, r1, static_cast<std::int32_t>(size));
  program.store(journal, offsetof(JournalHeader, used), r1, BPF_W);
}

void Journal::emit_event(SiteProgram& program, const EventLayout& layout, const Expression& frame_address,
                         Label otherwise) const {
  emit_room(program, layout.size, otherwise);
  program.store_number(record, offsetof(EventHeader, site), static_cast<std::int32_t>(layout.site), BPF_W);
  const auto store = [&](const Expression& value, std::int64_t offset, std::uint8_t size) {
    const Label done = program.label();
    program.store_number(record, offset, 0, size);
    if (value) program.evaluate_resident(value, done);
    if (value) program.store(record, offset, r0, size);
    program.place(done);
  };
  store(layout.branches, offsetof(EventHeader, branches), BPF_H);
  store(layout.marks, offsetof(EventHeader, is_marked), BPF_H);
  if (layout.marks) {
    program.load(r0, record, offsetof(EventHeader, is_marked), BPF_H);
    program.load(r1, journal, offsetof(JournalHeader, is_marked), BPF_W);
    program.compute(BPF_OR, r0, r1);
    program.store(journal, offsetof(JournalHeader, is_marked), r0, BPF_W);
  }
  store(frame_address, offsetof(EventHeader, frame), BPF_DW);
  store(layout.value, offsetof(EventHeader, value), BPF_DW);
  if (features_.is_timed) {
    const Label has_sum = program.label();
    program.call_for_task(BPF_FUNC_map_lookup_elem, tasks_.get());
    program.jump_if(BPF_JEQ, r0, 0, has_sum);
    program.load(r0, r0, offsetof(TaskState, off_cpu_ns));
    program.place(has_sum);
    program.store(record, offsetof(EventHeader, off_cpu_ns), r0);
    program.call(BPF_FUNC_ktime_get_ns);
    program.store(record, offsetof(EventHeader, time_ns), r0);
  }
  for (const Reading& reading : layout.readings) emit_reading(program, reading);
  if (layout.output) {
    program.copy(record, layout.output->offset, journal, offsetof(JournalHeader, output), sizeof(CountedSlot));
    emit_output_reading(program, *layout.output);
  }
  if (layout.registers_at != 0) program.copy_registers(layout.registers_at, size_of_registers(host_arch()));
}

void Journal::emit_keep_output(Assembler& program, const EventLayout& entry) {
  if (const auto output = std::ranges::find_if(entry.readings, is_output); output != entry.readings.end())
    program.copy(journal, offsetof(JournalHeader, output), record, output->offset, sizeof(CountedSlot));
}

void Journal::emit_send(Assembler& program, Part::Kind kind) const {
  const Label done = program.label();
  if (features_.has_ledger) tracer_.emit_headroom_test(program, done);
  program.store_number(journal, offsetof(JournalHeader, kind), static_cast<std::int32_t>(kind), BPF_W);
  program.load(saved, journal, offsetof(JournalHeader, used), BPF_W);
  program.jump_if(BPF_JGT, saved, full_part(features_) + std::int32_t{largest_event}, done);
  program.compute_with(BPF_ADD, saved, sizeof(JournalHeader));
  program.move(record, journal);
  tracer_.emit_output(program, features_.has_ledger ? LossCause::path_only : LossCause::ring_full);
  program.place(done);
}

void Journal::emit_flush(Assembler& program) const {
  const Label has_room = program.label();
  program.load(r1, journal, offsetof(JournalHeader, used), BPF_W);
  program.jump_if(BPF_JLE, r1, full_part(features_), has_room);
  emit_send(program, Part::Kind::more_follows);
  program.store_number(journal, offsetof(JournalHeader, used), 0, BPF_W);
  program.load(r1, journal, offsetof(JournalHeader, part), BPF_W);
  program.compute_with(BPF_ADD, r1, 1);
  program.store(journal, offsetof(JournalHeader, part), r1, BPF_W);
  program.place(has_room);
}

void Journal::emit_mark_test(Assembler& program, Label otherwise) {
  program.load(r0, journal, offsetof(JournalHeader, is_marked), BPF_W);
  program.jump_if(BPF_JEQ, r0, 0, otherwise);
}

void Journal::emit_leave_task(Assembler& program) const {
  const Label is_outermost = program.label();
  const Label done = program.label();
  program.load(r0, journal, offsetof(JournalHeader, outer_call));
  program.jump_if(BPF_JEQ, r0, 0, is_outermost);
  program.call_for_task(BPF_FUNC_map_lookup_elem, tasks_.get());
  program.jump_if(BPF_JEQ, r0, 0, done);
  program.copy(r0, 0, journal, offsetof(JournalHeader, outer_call), sizeof(Key));
  program.jump(done);
  program.place(is_outermost);
  program.call_for_task(BPF_FUNC_map_delete_elem, tasks_.get());
  program.place(done);
}

void Journal::emit_end(SiteProgram& program, const Exit& exit, const EventLayout& layout,
                       const std::function<void(Label)>& emit_test, Label done) const {
  const Label is_unwanted = program.label();
  const Label forget = program.label();
  const std::int64_t key = calls_.emit_find_ending(program, exit, done);
  program.move(journal, record);
  const std::int64_t kept = program.reserve_for_good(8);
  program.store(frame, kept, journal);
  emit_test(is_unwanted);
  program.load(journal, frame, kept);
  emit_event(program, layout, read_register(host_arch().stack_pointer), is_unwanted);
  emit_send(program, Part::Kind::last);
  program.jump(forget);

  program.place(is_unwanted);
  program.load(journal, frame, kept);
  program.load(r0, journal, offsetof(JournalHeader, part), BPF_W);
  program.jump_if(BPF_JEQ, r0, 0, forget);
  program.store_number(journal, offsetof(JournalHeader, used), 0, BPF_W);
  emit_send(program, Part::Kind::unwanted);
  program.place(forget);
  if (tasks_) emit_leave_task(program);
  calls_.emit_forget(program, key);
}

Journal::Part::Part(const Record& record) {
  Cursor cursor(record.bytes);
  const auto header = cursor.read<JournalHeader>();
  kind = header.kind;
  number = header.part;
  events = cursor.bytes(header.used);
}

}  // namespace probeline
