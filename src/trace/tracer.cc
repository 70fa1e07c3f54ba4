#include "trace/tracer.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <thread>

#include "base/report.h"
#include "trace/call_key.h"
#include "trace/conditions.h"

namespace probeline {
namespace {

using namespace bpf;
using Clock = std::chrono::steady_clock;

constexpr std::size_t most_followed_tasks = 8192;
constexpr std::uint32_t only_key = 0;
constexpr ino_t first_pid_namespace = 0xeffffffc;

// Waking the reader would cost each hit an interrupt, so it looks by itself this often.
constexpr std::chrono::milliseconds reading_interval(10);

/// Leaves the helper's result in r0.
void emit_task_operation(Assembler& program, bpf_func_id operation, int map, Register task) {
  program.store(frame, stack::key, task);
  program.point(r3, frame, stack::key);
  program.set(r4, BPF_ANY);
  emit_map_call(program, operation, map);
}

struct Reader {
  const std::function<void(Bytes)>& take;
  std::uint64_t hits = 0;
  std::uint64_t most = 0;
  Clock::time_point pause_at;

  static int on_record(void* self, void* bytes, std::size_t size) {
    auto& reader = *static_cast<Reader*>(self);
    if (reader.most != 0 && reader.hits >= reader.most) return -ECANCELED;
    reader.take({static_cast<const std::uint8_t*>(bytes), size});
    // Under steady load the ring never runs empty, and the end of the trace has to be noticed all the same.
    return ++reader.hits % 16 == 0 && Clock::now() > reader.pause_at ? -EAGAIN : 0;
  }
};

}  // namespace

Result<std::unique_ptr<Tracer>> Tracer::open(const TraceScope& scope, const Options& options, std::size_t ring_size) {
  auto tracer = std::make_unique<Tracer>(scope, options);
  // First of all, so that the command holds none of the descriptors, and keeps its limit on them.
  if (!scope.command.empty()) tracer->child_ = TRY(Child::start(scope.command));
  // Each probe takes three descriptors.
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  if (scope.pid != 0) {
    tracer->process_ = Descriptor(static_cast<int>(syscall(SYS_pidfd_open, scope.pid, 0)));
    if (!tracer->process_) return fail(ESRCH, "There is no process {}.", scope.pid);
  }
  if (const auto status = file_status("/proc/self/ns/pid"); status && status->st_ino != first_pid_namespace)
    tracer->pid_namespace_ = status;
  tracer->switch_ = TRY(create_map(BPF_MAP_TYPE_ARRAY, 4, 8, 1));
  tracer->losses_ = TRY(create_map(BPF_MAP_TYPE_ARRAY, 4, 8, 1));
  if (ring_size != 0) tracer->ring_ = TRY(create_map(BPF_MAP_TYPE_RINGBUF, 0, 0, ring_size));
  if (tracer->child_) TRY(tracer->follow_children());
  return tracer;
}

void Tracer::emit_task_ids(Assembler& program) const {
  if (!pid_namespace_) {
    program.call(BPF_FUNC_get_current_pid_tgid);
    return program.store(frame, stack::task_ids, r0);
  }
  // In a container, the ids that the caller knows. The helper gives zeros for a task outside.
  program.set(r1, pid_namespace_->st_dev);
  program.set(r2, pid_namespace_->st_ino);
  program.point(r3, frame, stack::task_ids);
  program.set(r4, 8);
  program.call(BPF_FUNC_get_ns_current_pid_tgid);
}

// Tasks are known by their address, which takes no layout of the kernel's structures. The command joins when it execs.
Result<void> Tracer::follow_children() {
  followed_ = TRY(create_map(BPF_MAP_TYPE_HASH, 8, 8, most_followed_tasks));
  const auto argument = [](Assembler& program, int number) {
    program.load(r0, context, std::int64_t{8} * number);
    return r0;
  };
  SiteProgram on_exec(false);
  const Mark other = on_exec.mark();
  emit_task_ids(on_exec);
  on_exec.load(r0, frame, stack::task_ids + 4, BPF_W);
  on_exec.jump_if(BPF_JNE, r0, child_->pid(), other);
  emit_task_operation(on_exec, BPF_FUNC_map_update_elem, followed_.get(), argument(on_exec, 0));
  on_exec.place(other);
  on_exec.leave();

  SiteProgram on_fork(false);
  const Mark done = on_fork.mark();
  emit_task_operation(on_fork, BPF_FUNC_map_lookup_elem, followed_.get(), argument(on_fork, 0));
  on_fork.jump_if(BPF_JEQ, r0, 0, done);
  emit_task_operation(on_fork, BPF_FUNC_map_update_elem, followed_.get(), argument(on_fork, 1));
  on_fork.jump_if(BPF_JEQ, r0, 0, done);
  emit_loss(on_fork);
  on_fork.place(done);
  on_fork.leave();

  SiteProgram on_free(false);
  emit_task_operation(on_free, BPF_FUNC_map_delete_elem, followed_.get(), argument(on_free, 0));
  on_free.leave();

  followers_.push_back(TRY(attach_to_tracepoint("sched_process_exec", on_exec)));
  followers_.push_back(TRY(attach_to_tracepoint("sched_process_fork", on_fork)));
  followers_.push_back(TRY(attach_to_tracepoint("sched_process_free", on_free)));
  return {};
}

void Tracer::emit_filter(Assembler& program, Mark otherwise) const {
  program.set_map_value(r1, switch_.get());
  program.load(r0, r1, 0);
  program.jump_if(BPF_JEQ, r0, 0, otherwise);
  emit_task_ids(program);
  program.load(r0, frame, stack::task_ids + 4, BPF_W);
  program.jump_if(scope_.pid != 0 ? BPF_JNE : BPF_JEQ, r0, scope_.pid != 0 ? scope_.pid : getpid(), otherwise);
  if (child_) {
    program.call(BPF_FUNC_get_current_task);
    emit_task_operation(program, BPF_FUNC_map_lookup_elem, followed_.get(), r0);
    program.jump_if(BPF_JEQ, r0, 0, otherwise);
  }
  if (!scope_.comm.empty()) emit_comm_test(program, scope_.comm, otherwise);
}

void Tracer::emit_loss(Assembler& program) const {
  program.set_map_value(r1, losses_.get());
  program.increment(r1, 0);
}

void Tracer::emit_reserve(Assembler& program, std::uint32_t size, Mark otherwise) const {
  const Mark has_room = program.mark();
  program.set_map(r1, ring_.get());
  program.set(r2, size);
  program.set(r3, 0);
  program.call(BPF_FUNC_ringbuf_reserve);
  program.jump_if(BPF_JNE, r0, 0, has_room);
  emit_loss(program);
  program.jump(otherwise);
  program.place(has_room);
  program.move(record, r0);
}

void Tracer::emit_submit(Assembler& program) {
  program.move(r1, record);
  program.set(r2, BPF_RB_NO_WAKEUP);
  program.call(BPF_FUNC_ringbuf_submit);
}

void Tracer::emit_output(Assembler& program, std::uint32_t size) const {
  const Mark sent = program.mark();
  program.set_map(r1, ring_.get());
  program.move(r2, record);
  program.set(r3, size);
  program.set(r4, BPF_RB_NO_WAKEUP);
  program.call(BPF_FUNC_ringbuf_output);
  program.jump_if(BPF_JEQ, r0, 0, sent);
  emit_loss(program);
  program.place(sent);
}

Result<void> Tracer::attach(Hook hook, const Assembler& program) {
  if (options_.cancelled && options_.cancelled()) return fail(EINTR, "Interrupted.");
  if (hook.is_user) hook.pid = scope_.pid;
  detail(options_, "Attaching to {}+{}{}", hook.name, hook.offset, hook.is_return ? "%return" : "");
  attachments_.push_back(TRY(bpf::attach(hook, program)));
  return {};
}

void Tracer::switch_to(bool is_on) const {
  const std::uint64_t value = is_on ? 1 : 0;
  bpf_map_update_elem(switch_.get(), &only_key, &value, BPF_ANY);
}

bool Tracer::is_over(Clock::time_point start) {
  pollfd process{process_.get(), POLLIN};
  return (options_.cancelled && options_.cancelled()) || (child_ && child_->status()) ||
         (process_ && poll(&process, 1, 0) > 0) || (scope_.duration && Clock::now() - start >= *scope_.duration);
}

Result<TraceSummary> Tracer::run(const Listener& listener) {
  Reader reader{listener.take, 0, scope_.max_hits};
  const std::unique_ptr<ring_buffer, ReleaseWith<ring_buffer__free>> ring(
      ring_ ? ring_buffer__new(ring_.get(), Reader::on_record, &reader, nullptr) : nullptr);
  if (ring_ && !ring) return fail_errno("map", "the ring buffer");
  const auto read_for = [&](Clock::duration time) {
    // A record can be a moment older than its arrival.
    const std::chrono::nanoseconds settled = (Clock::now() - reading_interval * 10).time_since_epoch();
    reader.pause_at = Clock::now() + time;
    const int result = ring ? ring_buffer__consume(ring.get()) : 0;
    if (result >= 0 && listener.on_empty) listener.on_empty(static_cast<std::uint64_t>(settled.count()));
    if (listener.count) reader.hits = listener.count();
    if (scope_.on_idle) scope_.on_idle();
    return result;
  };
  switch_to(true);
  if (scope_.on_ready) scope_.on_ready(attachments_.size());
  if (child_) TRY(child_->release());
  for (const auto start = Clock::now(); !is_over(start) && (reader.most == 0 || reader.hits < reader.most);) {
    if (read_for(reading_interval * 10) >= 0) std::this_thread::sleep_for(reading_interval);
  }
  switch_to(false);

  TraceSummary summary{.missed = 0, .exit_status = child_ ? child_->status() : std::nullopt};
  for (const Attachment& attachment : attachments_) {
    const auto missed = attachment.missed();
    summary.missed = missed && summary.missed ? std::optional(*missed + *summary.missed) : std::nullopt;
  }
  read_for(std::chrono::hours(1));
  // Detaching waits for the programs that are still running, so that each hit is either read or counted.
  attachments_.clear();
  read_for(std::chrono::hours(1));
  summary.hits = reader.hits;
  bpf_map_lookup_elem(losses_.get(), &only_key, &summary.lost);
  return summary;
}

}  // namespace probeline
