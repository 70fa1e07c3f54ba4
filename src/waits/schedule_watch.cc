#include "waits/schedule_watch.h"

#include "base/cursor.h"
#include "base/report.h"
#include "btf/parameters.h"
#include "causes/failure.h"
#include "trace/task_ids.h"

namespace probeline {
namespace {

using namespace bpf;

// A task's word is a time, with these in its low bits. It is 0 until the task is first seen.
constexpr std::int32_t is_runnable = 1, is_throttled = 2, is_running = 4, word_flags = 7;
constexpr std::int32_t shortest_delay_ns = 500'000;
constexpr std::int32_t most_contenders = 1 << 14;
constexpr std::uint32_t most_namespaces = 4;

/// The sleeping lock that a task is in the slow path of. Tasks whose ids end alike share one, and the last one wins.
struct Contention {
  std::uint64_t task, lock, flags;
};

struct SleepRecord {
  RecordHeader header;
  std::uint64_t start_ns;
  Contention contention;
  std::array<std::uint64_t, 32> stack;
  std::array<std::uint64_t, 64> waker_stack;
};

struct DelayRecord {
  RecordHeader header;
  std::uint64_t word, task, group, task_start_ns;
};

struct SampleRecord {
  RecordHeader header;
  std::uint64_t in_program;
  std::array<std::uint64_t, 24> stack;
};

constexpr HeaderParts time_and_cpu{.tid = false, .pid = false, .comm = false};

std::vector<RuntimeAddress> addresses_in(std::span<const std::uint64_t> stack) {
  std::vector<RuntimeAddress> addresses;
  for (std::size_t index = 0; index < stack.size() && stack[index] != 0; ++index) addresses.push_back({stack[index]});
  return addresses;
}

/// `source` is the context, or a task for BPF_FUNC_get_task_stack.
void emit_stack(Assembler& program, bpf_func_id helper, Register source, std::int64_t offset, std::uint64_t size,
                std::uint64_t flags = 0) {
  program.move(r1, source);
  program.point(r2, record, offset);
  program.set(r3, size);
  program.set(r4, flags);
  program.call(helper);
}

}  // namespace

ScheduleWatch::ScheduleWatch(KernelState& kernel, Tracer& tracer, std::uint64_t slow_ns)
    : kernel_(kernel), tracer_(tracer), at_waking_(kernel.types), at_sample_(kernel.types) {
  constexpr std::uint64_t millisecond = 1'000'000;
  schedule_.shortest_sleep_ns = std::clamp(slow_ns / 50, millisecond, 20 * millisecond);
  schedule_.sample_period_ns = std::clamp(slow_ns / 10, millisecond, 10 * millisecond);
}

std::int64_t ScheduleWatch::offset_of(std::string_view tag, std::string_view path) {
  const auto offset = kernel_.types.offset_of(tag, path);
  has_layout_ = has_layout_ && offset;
  return static_cast<std::int64_t>(offset.value_or(0));
}

void ScheduleWatch::plan_task(Capture& values, const std::string& prefix, const Expression& task) {
  constexpr auto members = std::to_array<std::string_view>(
      {"pid", "comm", "start_time", "self_exec_id", "thread_pid.level", "cgroups.dfl_cgrp", "cgroups.dfl_cgrp.kn.id"});
  const Capture::Root root{"task_struct", task};
  values.add_number(prefix, task);
  for (const std::string_view member : members) values.add(prefix + std::string(member), root, member);
  values.add(prefix + "thread's id", root, fmt::format("thread_pid.numbers.{}", own_level_));
  values.add(prefix + "process's ids", root, "group_leader.thread_pid.numbers", 16 * most_namespaces);
}

// An id is a number of 32 bits, and then a pointer to its namespace.
SeenTask ScheduleWatch::task_in(const Capture::Values& values, const std::string& prefix) {
  const auto number = [&](const char* name, std::size_t word = 0) { return values.number(prefix + name, word); };
  const std::uint64_t level = number("thread_pid.level");
  SeenTask seen{.key = static_cast<int>(number("pid")),
                .task = {.comm = values.text(prefix + "comm")},
                .own_pid = static_cast<int>(number("process's ids", 2 * level)),
                .address = number(""),
                .start_ns = number("start_time"),
                .programs = number("self_exec_id"),
                .cgroup = number("cgroups.dfl_cgrp"),
                .cgroup_id = number("cgroups.dfl_cgrp.kn.id")};
  if (level < own_level_ || number("thread's id", 1) != own_namespace_) return seen;
  seen.task.tid = static_cast<int>(number("thread's id"));
  seen.task.pid = static_cast<int>(number("process's ids", 2 * own_level_));
  if (own_level_ != 0) keys_[seen.task.tid] = seen.key;
  return seen;
}

int ScheduleWatch::key_of(int tid) const { return own_level_ == 0 ? tid : keys_.contains(tid) ? keys_.at(tid) : 0; }

/// Points r0 at the word of the task in `also_saved`. The idle tasks, which all have the id 0, have none.
void ScheduleWatch::emit_find_word(Assembler& program, Label otherwise) {
  const StackSlot key = program.reserve(8);
  program.load(r0, also_saved, offset_of("task_struct", "pid"), BPF_W);
  program.jump_if(BPF_JEQ, r0, 0, otherwise);
  program.store(frame, key, r0, BPF_W);
  program.call_on_map(BPF_FUNC_map_lookup_elem, words_.get(), key);
  program.jump_if(BPF_JEQ, r0, 0, otherwise);
}

/// Adds the flags of the task in `also_saved` to the time in r1. A quota does not hold a real-time task back.
void ScheduleWatch::emit_mark_runnable(Assembler& program) {
  constexpr std::int32_t first_fair_priority = 100;
  program.compute_with(BPF_OR, r1, is_runnable);
  const auto queue = kernel_.types.offset_of("task_struct", "se.cfs_rq");
  const auto throttles = kernel_.types.offset_of("cfs_rq", "throttle_count");
  if (!queue || !throttles) return;
  const Label marked = program.label();
  program.load(r2, also_saved, static_cast<std::int64_t>(*queue));
  program.load(r2, r2, static_cast<std::int64_t>(*throttles), BPF_W);
  program.jump_if(BPF_JEQ, r2, 0, marked);
  program.load(r2, also_saved, offset_of("task_struct", "prio"), BPF_W);
  program.extend_int(r2);
  program.jump_if(BPF_JSLT, r2, first_fair_priority, marked);
  program.compute_with(BPF_OR, r1, is_throttled);
  program.place(marked);
}

Result<void> ScheduleWatch::attach_typed(const std::string& tracepoint, const Assembler& program) {
  const auto type = TRY(kernel_.image().btf())->types().alias("btf_trace_" + tracepoint);
  if (!type || !has_layout_)
    return fail(ErrorKind::unsupported, "This kernel's BTF lacks the types of the tracepoint {}.", tracepoint);
  attachments_.push_back(TRY(attach_to_typed_tracepoint(*type, program)));
  return {};
}

// The arguments are whether the task was preempted, that task, and the next one.
Result<void> ScheduleWatch::watch_switches() {
  SiteProgram program(false);
  const Label can_run = program.label(), is_marked = program.label(), has_left = program.label();
  const Label done = program.label();
  program.call(BPF_FUNC_ktime_get_ns);
  program.move(saved, r0);
  program.compute_with(BPF_AND, saved, ~word_flags);
  program.load(also_saved, context, 8);
  emit_find_word(program, has_left);
  program.move(r1, saved);
  program.load(r2, context, 0);
  program.jump_if(BPF_JNE, r2, 0, can_run);
  program.load(r2, also_saved, offset_of("task_struct", "__state|state"), BPF_W);
  program.jump_if(BPF_JNE, r2, 0, is_marked);
  program.place(can_run);
  emit_mark_runnable(program);
  program.place(is_marked);
  program.store(r0, 0, r1);
  program.place(has_left);

  program.load(also_saved, context, 16);
  emit_find_word(program, done);
  program.load(r1, r0, 0);
  program.store_number(r0, 0, is_running);
  program.compute(BPF_SUB, saved, r1);
  program.jump_if(BPF_JSLT, saved, shortest_delay_ns, done);
  program.move(saved, r1);
  program.compute_with(BPF_AND, r1, is_runnable);
  program.jump_if(BPF_JEQ, r1, 0, done);
  tracer_.emit_switch_test(program, done);
  tracer_.emit_reserve(program, sizeof(DelayRecord), done, LossCause::path_only);
  emit_header(program, delay_site, time_and_cpu);
  program.store(record, offsetof(DelayRecord, word), saved);
  const auto copy = [&](std::int64_t member, std::string_view path, std::uint8_t size) {
    const auto offset = kernel_.types.offset_of("task_struct", path);
    offset ? program.load(r0, also_saved, static_cast<std::int64_t>(*offset), size) : program.set(r0, 0);
    program.store(record, member, r0);
  };
  copy(offsetof(DelayRecord, task), "pid", BPF_W);
  copy(offsetof(DelayRecord, group), "sched_task_group", BPF_DW);
  copy(offsetof(DelayRecord, task_start_ns), "start_time", BPF_DW);
  Tracer::emit_submit(program);
  program.place(done);
  program.leave();
  return attach_typed("sched_switch", program);
}

/// Points r0 at the contention of the task whose id is in r0.
void ScheduleWatch::emit_find_lock(Assembler& program, Label otherwise) const {
  const StackSlot key = program.reserve(8);
  program.compute_with(BPF_AND, r0, most_contenders - 1);
  program.store(frame, key, r0, BPF_W);
  program.call_on_map(BPF_FUNC_map_lookup_elem, locks_.get(), key);
  program.jump_if(BPF_JEQ, r0, 0, otherwise);
}

/// The sleeper is in `also_saved`, and the start of its sleep on the stack.
void ScheduleWatch::emit_sleep(SiteProgram& program, std::int64_t start, Label done) {
  const Label has_lock = program.label(), is_lost = program.label();
  tracer_.emit_switch_test(program, done);
  tracer_.emit_reserve(program, sizeof(SleepRecord) + at_waking_.size(), is_lost, LossCause::path_only);
  emit_header(program, sleep_site, time_and_cpu);
  program.copy(record, offsetof(SleepRecord, start_ns), frame, start, 8);
  emit_stack(program, BPF_FUNC_get_task_stack, also_saved, offsetof(SleepRecord, stack), sizeof SleepRecord::stack);
  emit_stack(program, BPF_FUNC_get_stack, context, offsetof(SleepRecord, waker_stack), sizeof SleepRecord::waker_stack);
  program.store_number(record, offsetof(SleepRecord, contention), 0);
  program.load(r0, also_saved, offset_of("task_struct", "pid"), BPF_W);
  emit_find_lock(program, has_lock);
  program.copy(record, offsetof(SleepRecord, contention), r0, 0, sizeof(Contention));
  program.place(has_lock);

  // From here on, the arguments are the sleeper's registers and the sleeper, as numbers that may be added to.
  const std::int64_t arguments = program.reserve_for_good(16);
  program.move(r1, also_saved);
  program.call(BPF_FUNC_task_pt_regs);
  program.store(frame, arguments, r0);
  program.store(frame, arguments + 8, also_saved);
  for (const std::int64_t argument : {arguments, arguments + 8}) {
    program.read_kernel(frame, argument);
    program.store(frame, argument, r0);
  }
  program.point(context, frame, arguments);
  at_waking_.emit(program, sizeof(SleepRecord));
  Tracer::emit_submit(program);
  program.jump(done);
  program.place(is_lost);
  program.call(BPF_FUNC_ktime_get_ns);
  program.set_map_value(r1, last_loss_.get());
  program.store(r1, 0, r0);
}

Result<void> ScheduleWatch::watch_wakings() {
  const Expression sleeper = leaf(Operation::tracepoint_argument, 1);
  plan_task(at_waking_, "sleeper ", sleeper);
  plan_task(at_waking_, "waker ", current_task());
  at_waking_.add("memory", {"task_struct", sleeper}, "mm");
  at_waking_.add("inode", {"file", file_of_argument(kernel_.types, 0, sleeper)}, "f_inode");
  for (std::size_t index = 0; index < Sleep().arguments.size(); ++index)
    at_waking_.add_number(std::to_string(index), argument_of_system_call(index, 8));

  SiteProgram program(false);
  const Label done = program.label(), was_asleep = program.label();
  const std::int64_t start = program.reserve_for_good(8);
  program.load(also_saved, context, 0);
  emit_find_word(program, done);
  program.move(record, r0);
  program.load(saved, record, 0);
  program.move(r0, saved);
  program.compute_with(BPF_AND, r0, is_runnable | is_running);
  program.jump_if(BPF_JNE, r0, 0, done);
  program.call(BPF_FUNC_ktime_get_ns);
  program.move(r1, r0);
  program.compute_with(BPF_AND, r1, ~word_flags);
  emit_mark_runnable(program);
  program.store(record, 0, r1);
  program.compute(BPF_SUB, r0, saved);
  program.jump_if(BPF_JSLT, r0, static_cast<std::int32_t>(schedule_.shortest_sleep_ns), done);
  program.store(frame, start, saved);
  // A task that was never seen has been asleep all along, or else running all along.
  program.jump_if(BPF_JNE, saved, 0, was_asleep);
  if (const auto is_on_cpu = kernel_.types.offset_of("task_struct", "on_cpu")) {
    program.load(r0, also_saved, static_cast<std::int64_t>(*is_on_cpu), BPF_B);
    program.jump_if(BPF_JNE, r0, 0, done);
  }
  program.place(was_asleep);
  emit_sleep(program, start, done);
  program.place(done);
  program.leave();
  return attach_typed("sched_waking", program);
}

// These also run in the slow path of each spinlock, so they take no lock themselves.
Result<void> ScheduleWatch::watch_locks() {
  constexpr std::int32_t spins = 1;  // LCB_F_SPIN
  for (const bool begins : {false, true}) {
    SiteProgram program(false);
    const Label done = program.label();
    program.load(r0, context, 8);
    program.compute_with(BPF_AND, r0, begins ? spins : 0);
    program.jump_if(BPF_JNE, r0, 0, done);
    program.call(BPF_FUNC_get_current_pid_tgid);
    program.extend_int(r0);
    program.move(saved, r0);
    emit_find_lock(program, done);
    if (begins) {
      program.store(r0, offsetof(Contention, task), saved);
      program.copy(r0, offsetof(Contention, lock), context, 0, 16);
    } else {
      program.load(r1, context, 0);
      program.load(r2, r0, offsetof(Contention, lock));
      program.jump_if_register(BPF_JNE, r1, r2, done);
      program.load(r1, r0, offsetof(Contention, task));
      program.jump_if_register(BPF_JNE, r1, saved, done);
      program.store_number(r0, offsetof(Contention, task), 0);
    }
    program.place(done);
    program.leave();
    attachments_.push_back(TRY(attach_to_tracepoint(begins ? "contention_begin" : "contention_end", program)));
  }
  return {};
}

Result<void> ScheduleWatch::start_sampling() {
  plan_task(at_sample_, "", current_task());
  SiteProgram program(false);
  const Label done = program.label();
  tracer_.emit_switch_test(program, done);
  program.call(BPF_FUNC_get_current_pid_tgid);
  program.jump_if(BPF_JEQ, r0, 0, done);
  tracer_.emit_reserve(program, sizeof(SampleRecord) + at_sample_.size(), done, LossCause::path_only);
  emit_header(program, sample_site, time_and_cpu);
  emit_stack(program, BPF_FUNC_get_stack, context, offsetof(SampleRecord, stack), sizeof SampleRecord::stack);
  emit_stack(program, BPF_FUNC_get_stack, context, offsetof(SampleRecord, in_program), 8, BPF_F_USER_STACK);
  at_sample_.emit(program, sizeof(SampleRecord));
  Tracer::emit_submit(program);
  program.place(done);
  program.leave();
  std::ranges::move(TRY(attach_to_timers(schedule_.sample_period_ns, program)), std::back_inserter(attachments_));
  return {};
}

Result<void> ScheduleWatch::attach() {
  const KernelObject own_id = kernel_.own_task()["thread_pid"];
  own_level_ = own_id["level"].number();
  own_namespace_ = own_id["numbers"].element(own_level_)["ns"].address();
  words_ = TRY(create_array_by_thread(8));
  locks_ = TRY(create_map(BPF_MAP_TYPE_ARRAY, 4, sizeof(Contention), most_contenders));
  last_loss_ = TRY(create_variable(8));
  // Without the switches, each waking would look like the end of a sleep since the start.
  TRY(watch_switches());
  TRY(watch_wakings());
  attached_ns_ = monotonic_ns();
  if (const auto watched = watch_locks(); !watched)
    detail(kernel_.workspace().options(), "A lock's waker is not known to have held it. {}", watched.error());
  return start_sampling();
}

void ScheduleWatch::take(const Record& record) {
  const std::uint64_t now = record.task.time_ns;
  const auto since = [&](std::uint64_t word, std::uint64_t task_start_ns) {
    return Period{std::min(now, std::max({word, task_start_ns, attached_ns_})), now};
  };
  if (record.site == delay_site) {
    const auto delay = Cursor(record.bytes).read<DelayRecord>();
    const auto key = static_cast<int>(delay.task);
    schedule_.delays.add(key, {since(delay.word, delay.task_start_ns), key, record.task.cpu,
                               (delay.word & is_throttled) != 0 ? delay.group : 0});
  } else if (record.site == sample_site) {
    const auto raw = Cursor(record.bytes).read<SampleRecord>();
    CpuSample sample{task_in(at_sample_.decode(record.bytes.subspan(sizeof raw)), ""), addresses_in(raw.stack)};
    sample.task.task.time_ns = now;
    sample.task.task.cpu = record.task.cpu;
    if (sample.stack.empty()) sample.in_program = {raw.in_program};
    const auto shared = std::make_shared<const CpuSample>(std::move(sample));
    schedule_.samples_by_task.add(shared->task.key, shared);
    schedule_.samples_by_cpu.add(static_cast<int>(record.task.cpu), shared);
  } else {
    const auto raw = Cursor(record.bytes).read<SleepRecord>();
    const Capture::Values values = at_waking_.decode(record.bytes.subspan(sizeof raw));
    const SeenTask sleeper = task_in(values, "sleeper ");
    const bool has_lock = std::cmp_equal(raw.contention.task, sleeper.key);
    const auto dropped =
        schedule_.sleeps.add(sleeper.key, {since(raw.start_ns, sleeper.start_ns),
                                           sleeper.key,
                                           addresses_in(raw.stack),
                                           task_in(values, "waker "),
                                           addresses_in(raw.waker_stack),
                                           has_lock ? raw.contention.lock : 0,
                                           raw.contention.flags,
                                           values.number("inode"),
                                           values.number("memory"),
                                           {values.number("0"), values.number("1"), values.number("2")}});
    if (dropped) schedule_.whole_since_ns = std::max(schedule_.whole_since_ns, dropped->end_ns);
  }
}

const Schedule& ScheduleWatch::schedule() {
  std::uint64_t last_loss_ns = 0;
  if (read_variable(last_loss_, &last_loss_ns))
    schedule_.whole_since_ns = std::max(schedule_.whole_since_ns, last_loss_ns);
  return schedule_;
}

}  // namespace probeline
