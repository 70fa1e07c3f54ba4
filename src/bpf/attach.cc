#include "bpf/attach.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <unistd.h>

#include "base/report.h"
#include "base/text.h"
#include "image/host.h"

namespace probeline::bpf {
namespace {

// The program runs on every CPU, whichever one the event is opened for.
Result<Descriptor> open_for(const perf_event_attr& attributes, int thread) {
  return open_perf_event(attributes, thread != 0 ? thread : -1, thread != 0 ? -1 : 0);
}

Result<void> open_with_event_source(Attachment& attachment, int thread) {
  const Hook& hook = attachment.hook;
  const std::string_view kind = hook.is_user ? "uprobe" : "kprobe";
  const std::string path = fmt::format("/sys/bus/event_source/devices/{}/type", kind);
  if (is_absent(path))
    return fail(ENOSYS, "There is no {}: the kernel lacks CONFIG_{}PROBE_EVENTS, or sysfs is not mounted.", path,
                hook.is_user ? 'U' : 'K');
  const auto type = parse_decimal(trim(TRY(read_file(path))));
  if (!type) return fail(ENOSYS, "{} does not hold a number.", path);
  const std::string name = hook.full_name();
  perf_event_attr attributes{.type = static_cast<std::uint32_t>(*type),
                             .config = hook.semaphore << 32 | (hook.is_return ? 1U : 0U)};
  attributes.config1 = reinterpret_cast<std::uintptr_t>(name.c_str());
  attributes.config2 = hook.offset;
  attachment.event = TRY(open_for(attributes, thread));
  return {};
}

Result<void> add_probe(const TemporaryEvents& events, const TemporaryEvents::Event& event, const Hook& hook) {
  std::string kind = hook.is_return ? "r" : "p";
  if (hook.is_return && !hook.is_user) kind += std::to_string(most_return_probe_calls);
  if (!hook.is_user) return events.add_probe(event, kind, fmt::format("{}+{}", hook.full_name(), hook.offset));
  // tracefs has no way to quote a path.
  const Descriptor file = TRY(open_file(hook.name, O_PATH));
  return events.add_probe(event, kind,
                          fmt::format("/proc/self/fd/{}:{:#x}({:#x})", file.get(), hook.offset, hook.semaphore));
}

Result<void> open_tracefs_event(const TemporaryEvents& events, const TemporaryEvents::Event& event,
                                Attachment& attachment, const Confinement& confinement) {
  attachment.tracefs_event = event.name;
  perf_event_attr attributes{.type = PERF_TYPE_TRACEPOINT, .config = TRY(events.id_of(event))};
  attachment.event = TRY(open_for(attributes, confinement.thread));
  // A second event, without the program: a child's copy of the first would detach it when that child exits.
  attributes.inherit = 1;
  if (confinement.includes_descendants) attachment.inherited_event = TRY(open_for(attributes, confinement.thread));
  return {};
}

Result<void> open_with_tracefs(TemporaryEvents& events, Attachment& attachment, const Confinement& confinement,
                               const Options& options) {
  const TemporaryEvents::Event event = TRY(events.reserve(options));
  TRY(add_probe(events, event, attachment.hook));
  return open_tracefs_event(events, event, attachment, confinement);
}

/// Says so if it is the place that the kernel refuses.
Error explain_failure(const Hook& hook, const Error& error) {
  constexpr std::array others{EACCES, EPERM, EMFILE, ENFILE, ENOMEM, ENOSYS, ESRCH, EINTR, EWOULDBLOCK};
  if (std::ranges::count(others, error.code) != 0) return error;
  return make_error(ErrorKind::bad_instruction, "The kernel refused the {} at {}+{}. {}",
                    hook.is_user ? "uprobe" : "kprobe", hook.full_name(), hook.offset, error);
}

Result<Attachment> linked(Attachment attachment) {
  const int link = bpf_link_create(attachment.program.get(), attachment.event.get(), BPF_PERF_EVENT, nullptr);
  if (link < 0) return refused(-link, "attach a BPF program");
  attachment.link = Descriptor(link);
  return attachment;
}

/// Attaches to one thread or, without one, to each CPU that is online.
Result<std::vector<Attachment>> attach_to_samples(const perf_event_attr& attributes, const Assembler& code,
                                                  int thread) {
  const Descriptor program = TRY(load_program(BPF_PROG_TYPE_PERF_EVENT, code));
  std::vector<Attachment> attachments;
  for (int cpu = 0; cpu < (thread != 0 ? 1 : static_cast<int>(possible_cpus())); ++cpu) {
    auto event = thread != 0 ? open_for(attributes, thread) : open_perf_event(attributes, -1, cpu);
    if (thread == 0 && !event && event.error().code == ENODEV) continue;
    attachments.push_back(
        TRY(linked({.program = Descriptor(fcntl(program.get(), F_DUPFD_CLOEXEC, 0)), .event = TRY(std::move(event))})));
  }
  return attachments;
}

}  // namespace

bool Attacher::has_tracefs() {
  if (!temporary_events_) temporary_events_ = TemporaryEvents::open();
  return temporary_events_->has_value();
}

TemporaryEvents* Attacher::tracefs_or_warn(std::string_view consequence) {
  if (has_tracefs()) return (*temporary_events_)->get();
  if (!std::exchange(has_warned_, true))
    warn(options_, "{} Without tracefs, {}.", temporary_events_->error(), consequence);
  return nullptr;
}

Result<void> Attacher::open_event(Attachment& attachment, const Confinement& confinement) {
  const Hook& hook = attachment.hook;
  TemporaryEvents* events = nullptr;
  // The event source gives a return probe 10 calls on a small machine. And a task that would inherit one of its
  // uprobes cannot fork, since the kernel looks for the path in that task's memory.
  if (hook.is_return && !hook.is_user) {
    events = tracefs_or_warn("a return probe follows as few as 10 calls at once, and the others are missed");
  } else if (confinement.includes_descendants) {
    events = tracefs_or_warn("uprobes are put into the command alone, and its children are not seen");
  }
  if (events != nullptr) return open_with_tracefs(*events, attachment, confinement, options_);

  auto opened = open_with_event_source(attachment, confinement.thread);
  // From about Linux 6.6 to 6.10, the event source takes `module:symbol` for the name of a symbol.
  if (!opened && opened.error().code == ENOENT && !hook.module.empty())
    events = tracefs_or_warn("this kernel takes no probe in a module");
  return events != nullptr ? open_with_tracefs(*events, attachment, confinement, options_) : opened;
}

Result<Attachment> Attacher::attach(const Hook& hook, const Assembler& code, const Confinement& confinement) {
  Attachment attachment{.program = TRY(load_program(BPF_PROG_TYPE_KPROBE, code)), .hook = hook};
  if (const auto opened = open_event(attachment, hook.is_user ? confinement : Confinement()); !opened)
    return fail(explain_failure(hook, opened.error()));
  return linked(std::move(attachment));
}

Result<Attachment> Attacher::attach_together(std::span<const Hook> hooks, const Assembler& code,
                                             const Confinement& confinement, Refusals& refusals) {
  TemporaryEvents& events = ***temporary_events_;
  Attachment attachment{
      .program = TRY(load_program(BPF_PROG_TYPE_KPROBE, code)), .hook = hooks.front(), .probes = hooks.size()};
  const TemporaryEvents::Event event = TRY(events.reserve(options_));
  for (std::size_t index = 0; index < hooks.size(); ++index) {
    if (must_stop_()) return interrupted();
    const auto added = add_probe(events, event, hooks[index]);
    if (added) continue;
    if (added.error().kind != ErrorKind::bad_instruction) return fail(added.error());
    refusals.emplace(index, explain_failure(hooks[index], added.error()));
    --attachment.probes;
  }
  if (attachment.probes == 0) return fail(refusals.begin()->second);
  if (const auto opened =
          open_tracefs_event(events, event, attachment, attachment.hook.is_user ? confinement : Confinement());
      !opened)
    return fail(explain_failure(attachment.hook, opened.error()));
  return linked(std::move(attachment));
}

void Attacher::start_audit(Attachment& attachment, MissAudit audit) const {
  audit.start(***temporary_events_, attachment.tracefs_event);
  attachment.audit = std::move(audit);
}

void Attacher::detach(Attachment attachment) const {
  const std::string event = std::exchange(attachment, {}).tracefs_event;
  if (!event.empty()) (**temporary_events_)->remove(event);
}

void Attacher::retire(Attachment attachment) {
  if (std::string event = std::exchange(attachment, {}).tracefs_event; !event.empty())
    retired_events_.push_back(std::move(event));
}

void Attacher::tidy_up() {
  constexpr std::size_t most_retired = 64;
  if (retired_events_.size() <= most_retired) return;
  (**temporary_events_)->remove(retired_events_.front());
  retired_events_.erase(retired_events_.begin());
}

std::optional<std::uint64_t> Attacher::skipped_returns(const Attachment& attachment) const {
  if (attachment.hook.is_user || !attachment.hook.is_return || attachment.tracefs_event.empty()) return std::nullopt;
  return (**temporary_events_)->profile_of(attachment.tracefs_event).misses;
}

Result<Attachment> attach_to_tracepoint(const char* name, const Assembler& code) {
  Attachment attachment{.program = TRY(load_program(BPF_PROG_TYPE_RAW_TRACEPOINT, code))};
  const int link = bpf_raw_tracepoint_open(name, attachment.program.get());
  if (link < 0) return refused(-link, fmt::format("attach to the tracepoint {}", name));
  attachment.link = Descriptor(link);
  return attachment;
}

Result<Attachment> attach_to_typed_tracepoint(std::uint32_t type, const Assembler& code) {
  Attachment attachment{.program = TRY(load_program(BPF_PROG_TYPE_TRACING, code, type))};
  const int link = bpf_raw_tracepoint_open(nullptr, attachment.program.get());
  if (link < 0) return refused(-link, "attach to a tracepoint");
  attachment.link = Descriptor(link);
  return attachment;
}

std::optional<std::uint64_t> unpreemptible_event(std::string_view event) {
  const std::string folder = tracefs_mount_point();
  // Without BTF, such a program could not find the task's registers.
  if (is_kernel_older_than("6.13") || !file_status("/sys/kernel/btf/vmlinux") || !ensure_tracefs_at(folder))
    return std::nullopt;
  return parse_decimal(trim(read_file(fmt::format("{}/events/{}/id", folder, event)).value_or("")));
}

Result<Attachment> attach_to_event(std::uint64_t id, const Assembler& code) {
  perf_event_attr attributes{.type = PERF_TYPE_TRACEPOINT, .config = id};
  attributes.disabled = 1;  // The program runs all the same, and no record is wanted.
  return linked({.program = TRY(load_program(BPF_PROG_TYPE_TRACEPOINT, code)), .event = TRY(open_for(attributes, 0))});
}

Result<std::vector<Attachment>> attach_to_timers(std::uint64_t period_ns, const Assembler& code) {
  perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK};
  attributes.sample_period = period_ns;
  return attach_to_samples(attributes, code, 0);
}

Result<std::vector<Attachment>> attach_to_breakpoint(RuntimeAddress address, const Assembler& code,
                                                     const Confinement& confinement) {
  perf_event_attr attributes{.type = PERF_TYPE_BREAKPOINT};
  attributes.sample_period = 1;
  attributes.inherit = confinement.includes_descendants ? 1 : 0;
  attributes.bp_type = HW_BREAKPOINT_X;
  attributes.bp_addr = address.value;
  attributes.bp_len = sizeof(long);
  return attach_to_samples(attributes, code, confinement.thread);
}

std::optional<std::uint64_t> Attacher::missed(const Attachment& attachment) const {
  if (attachment.audit) {
    const TemporaryEvents& events = ***temporary_events_;
    const auto skipped = attachment.audit->skipped(events, attachment.tracefs_event);
    return skipped ? std::optional(*skipped + events.profile_of(attachment.tracefs_event).misses) : std::nullopt;
  }
  bpf_prog_info program_info{};
  std::uint32_t size = sizeof program_info;
  if (bpf_obj_get_info_by_fd(attachment.program.get(), &program_info, &size) != 0) return std::nullopt;
  const bool is_tracepoint = attachment.hook.name.empty();
  if (attachment.hook.is_user || is_tracepoint) return program_info.recursion_misses;
  // bpf_link_info as Linux 6.7 has it for a kprobe, which is newer than Debian 12's headers.
  struct {
    std::uint32_t type, id, program_id, padding, event_type, more_padding;
    std::uint64_t name;
    std::uint32_t name_size, offset;
    std::uint64_t address, missed;
  } link_info{};
  size = sizeof link_info;
  if (bpf_obj_get_info_by_fd(attachment.link.get(), &link_info, &size) != 0 || size < sizeof link_info ||
      link_info.event_type == 0)
    return std::nullopt;
  // The link tells only of its event's first probe.
  return program_info.recursion_misses + (attachment.probes > 1
                                              ? (**temporary_events_)->profile_of(attachment.tracefs_event).misses
                                              : link_info.missed);
}

}  // namespace probeline::bpf
