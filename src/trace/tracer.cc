#include "trace/tracer.h"

#include <sys/resource.h>

#include <thread>

#include "base/report.h"
#include "image/process.h"

namespace probeline {
namespace {

using namespace bpf;
using Clock = std::chrono::steady_clock;

// Waking the reader would cost each hit an interrupt, so it looks by itself this often.
constexpr std::chrono::milliseconds reading_interval(10);
// It reads for this long at a time, and then looks whether the trace is over.
constexpr std::chrono::milliseconds longest_reading(100);
// After a signal or the time limit. They are counted and not timed, so that one slow record does not cost all others.
constexpr unsigned most_late_readings = 15;

// A kprobe that traps counts as an NMI, and in one the kernel gives up at once if another CPU holds the ring's lock.
constexpr int ring_attempts = 8;
// Fewer probes are not worth an event of tracefs, which takes a janitor.
constexpr std::size_t smallest_batch = 4;

}  // namespace

std::uint64_t monotonic_ns() {
  return static_cast<std::uint64_t>(std::chrono::nanoseconds(Clock::now().time_since_epoch()).count());
}

Result<std::unique_ptr<Tracer>> Tracer::open(const TraceScope& scope, const Options& options, std::size_t ring_size) {
  auto tracer = std::make_unique<Tracer>(scope, options);
  if (!scope.command.empty()) {
    tracer->surroundings_ = surroundings_for(scope);
    tracer->child_ = TRY(Child::start(scope, tracer->surroundings_));
  }
  // Each probe takes three descriptors.
  if (rlimit limit{}; scope.may_raise_file_limit && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
  remove_leftover_events(options);
  const int command_pid = tracer->child_ ? tracer->child_->pid() : 0;
  if (scope.pid != 0) {
    tracer->process_ = open_process(scope.pid);
    if (!tracer->process_ && errno != ESRCH && errno != EINVAL && errno != ENOENT)
      return fail_errno("watch process", std::to_string(scope.pid));
    if (!tracer->process_) return fail(ErrorKind::no_such_process, "There is no process {}.", scope.pid);
  }
  tracer->confinement_ =
      scope.pid != 0 ? Confinement{live_thread_of(scope.pid)} : Confinement{command_pid, command_pid != 0};
  tracer->switch_ = TRY(create_variable(8));
  tracer->losses_ = TRY(LossCounters::create());
  tracer->ring_size_ = ring_size;
  if (ring_size != 0) tracer->ring_ = TRY(RingBuffer::create(ring_size));
  tracer->tasks_ = TRY(TaskFilter::create(
      scope, command_pid, [&](Assembler& program) { tracer->emit_loss(program, LossCause::too_many_tasks); }));
  return tracer;
}

void Tracer::emit_switch_test(Assembler& program, Label otherwise) const {
  program.set_map_value(r1, switch_.get());
  program.load(r0, r1, 0);
  program.jump_if(BPF_JEQ, r0, 0, otherwise);
}

void Tracer::emit_headroom_test(Assembler& program, Label otherwise) const {
  program.set_map(r1, ring_->map());
  program.set(r2, BPF_RB_AVAIL_DATA);
  program.call(BPF_FUNC_ringbuf_query);
  program.jump_if(BPF_JGE, r0, static_cast<std::int32_t>(ring_size_ / 4 * 3), otherwise);
}

void Tracer::emit_reserve(Assembler& program, std::uint32_t size, Label otherwise, LossCause loss) const {
  const Label has_room = program.label();
  for (int attempt = 0; attempt < ring_attempts; ++attempt) {
    program.set_map(r1, ring_->map());
    program.set(r2, size);
    program.set(r3, 0);
    program.call(BPF_FUNC_ringbuf_reserve);
    program.jump_if(BPF_JNE, r0, 0, has_room);
  }
  emit_loss(program, loss);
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
  program.set(saved, size);
  emit_output(program, LossCause::ring_full);
}

void Tracer::emit_output(Assembler& program, LossCause loss) const {
  const Label sent = program.label();
  for (int attempt = 0; attempt < ring_attempts; ++attempt) {
    program.set_map(r1, ring_->map());
    program.move(r2, record);
    program.move(r3, saved);
    program.set(r4, BPF_RB_NO_WAKEUP);
    program.call(BPF_FUNC_ringbuf_output);
    program.jump_if(BPF_JEQ, r0, 0, sent);
  }
  emit_loss(program, loss);
  program.place(sent);
}

SiteProgram Tracer::program_for(std::span<const SiteProbe> probes, const Batch& batch, const Tail& tail,
                                const std::function<void(SiteProgram&, Label done)>& emit_head) const {
  SiteProgram program(probes[batch.front()].hook.is_user);
  const Label done = program.label();
  const Label is_unknown_site = program.label();
  if (emit_head) emit_head(program, done);
  emit_switch_test(program, done);
  tests_scope_ ? emit_scope_test(program, done) : emit_task_ids(program);
  if (interrupts_ && !program.is_user()) interrupts_->emit(program, done);
  emit_dispatch(program, probes, batch, is_unknown_site);
  if (tail) tail(program);
  program.leave();
  program.place(is_unknown_site);
  emit_loss(program, LossCause::unknown_site);
  program.place(done);
  program.leave();
  return program;
}

void Tracer::prepare_interrupt_test() {
  if (!std::exchange(may_test_for_interrupts_, false)) return;
  if (scope_.has_all_tasks()) return;
  const std::string name =
      scope_.pid != 0 ? read_file(fmt::format("/proc/{}/comm", scope_.pid)).value_or("") : scope_.comm;
  auto test = InterruptTest::create(name.starts_with("ksoftirqd/") || name.starts_with("ktimers/"));
  if (test) interrupts_ = std::move(*test);
  if (!test) note(options_, "A hit in an interrupt counts for the task that it interrupted. {}", test.error());
}

Result<void> Tracer::attach_batch(std::span<const SiteProbe> probes, const Batch& batch, const Tail& tail,
                                  Attached& attached, const Relay* predecessor) {
  if (must_stop()) return interrupted();
  const auto attach_halves = [&] {
    const auto middle = batch.begin() + std::ssize(batch) / 2;
    return attach_batch(probes, {batch.begin(), middle}, tail, attached).and_then([&] {
      return attach_batch(probes, {middle, batch.end()}, tail, attached);
    });
  };
  if (batch.size() > 1 && (batch.size() < smallest_batch || !attacher_.has_tracefs())) return attach_halves();

  std::vector<Hook> hooks;
  for (const std::size_t index : batch) {
    const Hook& hook = hooks.emplace_back(probes[index].hook);
    detail(options_, "Attaching to {}+{}{}", hook.full_name(), hook.offset, hook.is_return ? "%return" : "");
  }
  const bool is_in_kernel = !hooks.front().is_user;
  if (is_in_kernel) prepare_interrupt_test();
  std::optional<MissAudit> audit;
  if (is_in_kernel && MissAudit::is_needed() && attacher_.has_tracefs()) audit = TRY(MissAudit::create());
  HitMeter meter = TRY(HitMeter::create(probes, batch));
  const auto may_go = [&](std::size_t index) { return probes[index].owner != nullptr; };
  std::optional<Relay> relay;
  if (is_in_kernel && batch.size() > 1 && std::ranges::any_of(batch, may_go))
    relay = TRY(Relay::create(probes, batch, tail));
  const SiteProgram program = program_for(probes, batch, tail, [&](SiteProgram& head, Label done) {
    if (audit) audit->emit_count(head);
    if (predecessor != nullptr) predecessor->emit_take(head);
    if (relay) relay->emit_test(head, done);
    meter.emit_count(head);
  });
  Attacher::Refusals refusals;
  auto attachment = batch.size() == 1 && !audit ? attacher_.attach(hooks.front(), program, confinement_)
                                                : attacher_.attach_together(hooks, program, confinement_, refusals);
  // The process has ended, and so has this run. Nothing is left to put the uprobes into.
  if (!attachment && attachment.error().code == ESRCH && start_) return {};
  if (!attachment && attachment.error().kind != ErrorKind::bad_instruction) return fail(attachment.error());
  if (!attachment && batch.size() > 1) return attach_halves();
  if (!attachment) refusals.emplace(0, attachment.error());
  for (auto& [place, why] : refusals) attached.refusals.emplace(batch[place], std::move(why));
  if (!attachment) return {};
  if (audit) attacher_.start_audit(*attachment, std::move(*audit));
  for (const Hook& hook : hooks) {
    images_.add(hook);
    if (const Symbol* symbol = hook.image != nullptr ? hook.image->symbols().function_at(hook.address) : nullptr)
      kernel_functions_.emplace(hook.image->symbols().name(*symbol));
  }
  for (auto refusal = refusals.rbegin(); refusal != refusals.rend(); ++refusal) {
    meter.probes.erase(meter.probes.begin() + static_cast<std::ptrdiff_t>(refusal->first));
    if (relay) relay->probes.erase(relay->probes.begin() + static_cast<std::ptrdiff_t>(refusal->first));
  }
  if (relay) relays_.emplace(next_probe_, std::move(*relay));
  for (HitMeter::Probe& probe : meter.probes) probe.owner = probe.owner != nullptr ? probe.owner : owner_;
  // The uprobes of a command slow down nothing but that command.
  if (is_in_kernel || !child_) overhead_.meters.emplace(next_probe_, std::move(meter));
  attachments_.emplace(next_probe_, std::move(*attachment));
  attached.probes.push_back(next_probe_++);
  return {};
}

Result<Tracer::Attached> Tracer::attach_what_is_taken(std::span<const SiteProbe> probes, const Tail& tail) {
  Attached attached;
  std::size_t done = 0;
  for (const Batch& batch : group_into_batches(probes)) {
    TRY(attach_batch(probes, batch, tail, attached));
    progress(options_, "Attaching", done += batch.size(), probes.size());
  }
  if (must_stop()) return interrupted();
  return attached;
}

Result<void> Tracer::attach(std::span<const SiteProbe> probes, const Tail& tail) {
  const Attached attached = TRY(attach_what_is_taken(probes, tail));
  return attached.refusals.empty() ? Result<void>() : fail(attached.refusals.begin()->second);
}

Result<void> Tracer::attach_to_tracepoint(const char* name, const SiteProgram& body) {
  prepare_interrupt_test();
  keep(TRY(bpf::attach_to_tracepoint(name, filtered(body))));
  return {};
}

std::size_t Tracer::probe_count() const {
  std::size_t count = tracepoints_.size();
  for (const auto& [id, attachment] : attachments_) count += attachment.probes;
  return count;
}

void Tracer::detach(ProbeId probe) {
  const auto attachment = attachments_.extract(probe);
  if (!attachment) return;
  overhead_.meters.erase(probe);
  relays_.erase(probe);
  count_misses(attachment.mapped());
  attacher_.detach(std::move(attachment.mapped()));
}

std::uint64_t Tracer::tracepoint_misses() const {
  std::uint64_t count = 0;
  for (const std::vector<Attachment>* attachments : {&tracepoints_, &tasks_->tracepoints()}) {
    for (const Attachment& attachment : *attachments) count += attacher_.missed(attachment).value_or(0);
  }
  return count;
}

void Tracer::count_misses(const Attachment& attachment) {
  auto missed = attacher_.missed(attachment);
  if (const std::uint64_t skipped = attacher_.skipped_returns(attachment).value_or(0); skipped != 0) {
    // The kernel does not say whose calls they were.
    const bool wants_all = scope_.has_all_tasks();
    if (missed && !wants_all) *missed -= std::min(*missed, skipped);
    report_blind_spot(compose("The kernel skipped {} of the return probe at {}+{}{}. It follows {} calls at once.",
                              counted(skipped, "call"), attachment.hook.full_name(), attachment.hook.offset,
                              wants_all ? "" : ", which may have been other tasks'", most_return_probe_calls));
  }
  summary_.missed = missed && summary_.missed ? std::optional(*missed + *summary_.missed) : std::nullopt;
}

void Tracer::check_following(const std::string& function) {
  if (std::string obstacle = diversions_.obstacle_to_following(function); !obstacle.empty())
    report_blind_spot(std::move(obstacle));
}

void Tracer::report_blind_spot(std::string message) {
  if (std::ranges::count(summary_.blind_spots, message) != 0) return;
  warn(options_, "{}", message);
  summary_.blind_spots.push_back(std::move(message));
}

void Tracer::check_diversions() {
  if (kernel_functions_.empty()) return;
  diversions_.look();
  for (std::string& reason : diversions_.hiding(kernel_functions_)) report_blind_spot(std::move(reason));
}

void Tracer::check_images() {
  for (ImageWatch::Change& change : images_.changes(scope_.pid != 0)) {
    std::vector<ProbeId> harmful;
    for (const auto& [probe, attachment] : attachments_) {
      if (attachment.hook.is_user && attachment.hook.name == change.overwritten_file) harmful.push_back(probe);
    }
    for (const ProbeId probe : harmful) detach(probe);
    report_blind_spot(std::move(change.message));
  }
}

// The kernel keeps a uprobe in the memory of one thread. While a whole process exits, its threads go one by one.
void Tracer::check_thread() {
  constexpr std::chrono::milliseconds longest_exit(500);
  if (scope_.pid == 0 || thread_gone_since_ == Clock::time_point::max()) return;
  const bool has_uprobes = std::ranges::any_of(attachments_, [](const auto& one) { return one.second.hook.is_user; });
  if (!has_uprobes || !link_target(fmt::format("/proc/{}/exe", confinement_.thread)).empty()) return;
  if (!thread_gone_since_) thread_gone_since_ = Clock::now();
  if (Clock::now() - *thread_gone_since_ < longest_exit || live_thread_of(scope_.pid) == scope_.pid) return;
  thread_gone_since_ = Clock::time_point::max();
  report_blind_spot(
      compose("Thread {} has exited, and the kernel dropped the process's uprobes with it. Later hits are "
              "missed; start the trace again.",
              confinement_.thread));
}

Result<void> Tracer::switch_to(bool is_on) const {
  const std::uint64_t value = is_on ? 1 : 0;
  return write_variable(switch_, &value);
}

bool Tracer::must_stop() const {
  return is_cancelled(options_) || (scope_.duration && start_ && Clock::now() - *start_ >= *scope_.duration);
}

bool Tracer::is_over() {
  return must_stop() || (child_ && child_->has_ended()) || has_enough_hits() || (process_ && has_exited(process_));
}

bool Tracer::read_some(const Listener& listener) {
  // A record can be a little older than its arrival.
  const std::uint64_t settled = monotonic_ns() - 100'000'000;
  const Clock::time_point pause_at = Clock::now() + longest_reading;
  std::uint64_t taken = 0;
  const bool is_empty = !ring_ || ring_->drain([&](Bytes bytes) {
    if (has_enough_hits()) return false;
    listener.take(Record(bytes));
    summary_.hits = listener.count ? listener.count() : summary_.hits + 1;
    // Under steady load the ring never runs empty, and the end of the trace has to be noticed all the same.
    return ++taken % 4 != 0 || Clock::now() <= pause_at;
  });
  if (is_empty && listener.on_empty) listener.on_empty(settled);
  if (listener.count) summary_.hits = listener.count();
  if (scope_.on_idle) scope_.on_idle();
  return is_empty;
}

// A full ring can hold minutes of work.
void Tracer::read_rest(const Listener& listener) {
  while (late_readings_ < most_late_readings) {
    if (read_some(listener) || has_enough_hits()) return;
    if (must_stop()) ++late_readings_;
  }
  ring_->drain([&](Bytes bytes) {
    if (!listener.skip || listener.skip(Record(bytes))) ++unread_;
    return true;
  });
}

Result<void> Tracer::watch(const Listener& listener) {
  check_diversions();
  TRY(switch_to(true));
  if (!start_) started_ns_ = monotonic_ns();
  if (scope_.on_ready && !start_) scope_.on_ready(probe_count());
  if (child_) TRY(child_->release());
  if (!start_) start_ = Clock::now();
  while (!is_over()) {
    const bool is_busy = scope_.is_busy && scope_.is_busy();
    if (is_busy || read_some(listener)) std::this_thread::sleep_for(reading_interval);
    check_images();
    check_thread();
    // A chore may add probes, which takes seconds.
    if (is_over()) break;
    bound_overhead();
    for (const auto& chore : chores_) chore();
  }
  if (listener.before_stop) listener.before_stop();
  stopped_ns_ = monotonic_ns();
  TRY(switch_to(false));
  check_diversions();
  check_images();
  if (child_) summary_.exit_status = child_->status();
  // The processes of the last hits may soon be gone, and their stacks with them.
  read_some(listener);
  return {};
}

Result<void> Tracer::run(const Listener& listener) {
  TRY(watch(listener));
  read_rest(listener);
  return {};
}

Result<void> Tracer::await_command() {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(2);
  while (!child_->has_ended() || tasks_->has_living_tasks()) {
    if (Clock::now() > deadline)
      return child_->has_ended() ? fail(EBUSY, "Processes that its last run started are still running.")
                                 : fail(EBUSY, "Its last run is still going on.");
    std::this_thread::sleep_for(reading_interval);
  }
  summary_.exit_status = child_->status();
  return {};
}

Result<void> Tracer::restart_command() {
  if (must_stop()) return interrupted();
  // What is left of the earlier run was beyond its limit on hits.
  if (ring_) ring_->drain([](Bytes /*record*/) { return true; });
  summary_.hits = 0;
  summary_.exit_status.reset();
  TRY(losses_.clear());
  child_ = TRY(Child::start(scope_, surroundings_));
  confinement_.thread = child_->pid();
  return tasks_->expect_command(child_->pid());
}

Result<TraceSummary> Tracer::finish(const Listener& listener) {
  // Detaching waits for the programs that are still running, so that each hit is either read or counted.
  for (const std::size_t all = probe_count(); !attachments_.empty();) {
    detach(attachments_.begin()->first);
    progress(options_, "Detaching", all - probe_count(), all);
  }
  if (summary_.missed) *summary_.missed += tracepoint_misses();
  tracepoints_.clear();
  read_rest(listener);
  for (const auto& step : last_steps_) TRY(step());
  // A run that was killed just before this one began may not have let go of its events by then.
  remove_leftover_events(options_);
  if (child_) summary_.exit_status = child_->status();
  std::ranges::move(TRY(losses_.read()), std::back_inserter(summary_.losses));
  if (unread_ != 0) summary_.losses.push_back({"there was no time to read them at the end", unread_});
  for (const Loss& loss : summary_.losses) summary_.lost += loss.count;
  return summary_;
}

}  // namespace probeline
