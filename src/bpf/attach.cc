#include "bpf/attach.h"

#include <bpf/bpf.h>
#include <fcntl.h>

#include "base/report.h"
#include "base/text.h"

namespace probeline::bpf {
namespace {

// The program runs on every CPU, whichever one the event is opened for.
Result<Descriptor> open_for(const perf_event_attr& attributes, int thread) {
  return open_perf_event(attributes, thread != 0 ? thread : -1, thread != 0 ? -1 : 0);
}

Result<void> open_with_event_source(Attachment& attachment, int thread) {
  const Hook& hook = attachment.hook;
  const std::string_view kind = hook.is_user ? "uprobe" : "kprobe";
  const auto type =
      parse_decimal(trim(read_file(fmt::format("/sys/bus/event_source/devices/{}/type", kind)).value_or("")));
  if (!type)
    return fail(ENOSYS, "This kernel has no {} event source: it lacks CONFIG_{}PROBE_EVENTS, or sysfs is not mounted.",
                kind, hook.is_user ? 'U' : 'K');
  const std::string name = hook.full_name();
  perf_event_attr attributes{.type = static_cast<std::uint32_t>(*type),
                             .config = hook.semaphore << 32 | (hook.is_return ? 1U : 0U)};
  attributes.config1 = reinterpret_cast<std::uintptr_t>(name.c_str());
  attributes.config2 = hook.offset;
  attachment.event = TRY(open_for(attributes, thread));
  return {};
}

Result<void> open_with_tracefs(TemporaryEvents& events, Attachment& attachment, const Confinement& confinement) {
  const Hook& hook = attachment.hook;
  std::string kind = hook.is_return ? "r" : "p";
  std::string location = fmt::format("{}+{}", hook.full_name(), hook.offset);
  if (hook.is_return && !hook.is_user) kind += std::to_string(most_return_probe_calls);
  // tracefs has no way to quote a path.
  const Descriptor file = hook.is_user ? TRY(open_file(hook.name, O_PATH)) : Descriptor();
  if (hook.is_user) location = fmt::format("/proc/self/fd/{}:{:#x}({:#x})", file.get(), hook.offset, hook.semaphore);

  const TemporaryEvents::Event event = TRY(events.create(kind, location));
  attachment.tracefs_event = event.name;
  perf_event_attr attributes{.type = PERF_TYPE_TRACEPOINT, .config = event.id};
  attachment.event = TRY(open_for(attributes, confinement.thread));
  // A second event, without the program: a child's copy of the first would detach it when that child exits.
  attributes.inherit = 1;
  if (confinement.includes_descendants) attachment.inherited_event = TRY(open_for(attributes, confinement.thread));
  return {};
}

bool is_about_the_place(const Error& error) {
  constexpr std::array others{EACCES, EPERM, EMFILE, ENFILE, ENOMEM, ENOSYS, ESRCH};
  return std::ranges::count(others, error.code) == 0;
}

}  // namespace

TemporaryEvents* Attacher::tracefs_or_warn(std::string_view consequence) {
  if (!temporary_events_) {
    temporary_events_ = TemporaryEvents::open();
    if (!*temporary_events_) warn(options_, "{} Without tracefs, {}.", temporary_events_->error(), consequence);
  }
  return *temporary_events_ ? (*temporary_events_)->get() : nullptr;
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
  if (events != nullptr) return open_with_tracefs(*events, attachment, confinement);

  auto opened = open_with_event_source(attachment, confinement.thread);
  // From about Linux 6.6 to 6.10, the event source takes `module:symbol` for the name of a symbol.
  if (!opened && opened.error().code == ENOENT && !hook.module.empty())
    events = tracefs_or_warn("this kernel takes no probe in a module");
  return events != nullptr ? open_with_tracefs(*events, attachment, confinement) : opened;
}

Result<Attachment> Attacher::attach(const Hook& hook, const Assembler& code, const Confinement& confinement) {
  Attachment attachment{.program = TRY(load_program(BPF_PROG_TYPE_KPROBE, code)), .hook = hook};
  if (const auto opened = open_event(attachment, hook.is_user ? confinement : Confinement()); !opened) {
    if (!is_about_the_place(opened.error())) return fail(opened.error());
    return fail(ErrorKind::bad_instruction, "The kernel refused the {} at {}+{}. {}",
                hook.is_user ? "uprobe" : "kprobe", hook.full_name(), hook.offset, opened.error());
  }
  const int link = bpf_link_create(attachment.program.get(), attachment.event.get(), BPF_PERF_EVENT, nullptr);
  if (link < 0) return refused(-link, "attach a BPF program");
  attachment.link = Descriptor(link);
  return attachment;
}

std::optional<std::uint64_t> Attacher::skipped_returns(const Attachment& attachment) const {
  if (attachment.hook.is_user || !attachment.hook.is_return || attachment.tracefs_event.empty()) return std::nullopt;
  return (**temporary_events_)->misses_of(attachment.tracefs_event);
}

Result<Attachment> attach_to_tracepoint(const char* name, const Assembler& code) {
  Attachment attachment{.program = TRY(load_program(BPF_PROG_TYPE_RAW_TRACEPOINT, code))};
  const int link = bpf_raw_tracepoint_open(name, attachment.program.get());
  if (link < 0) return refused(-link, fmt::format("attach to the tracepoint {}", name));
  attachment.link = Descriptor(link);
  return attachment;
}

std::optional<std::uint64_t> Attachment::missed() const {
  bpf_prog_info program_info{};
  std::uint32_t size = sizeof program_info;
  if (bpf_obj_get_info_by_fd(program.get(), &program_info, &size) != 0) return std::nullopt;
  if (hook.is_user) return program_info.recursion_misses;
  // bpf_link_info as Linux 6.7 has it for a kprobe, which is newer than Debian 12's headers.
  struct {
    std::uint32_t type, id, program_id, padding, event_type, more_padding;
    std::uint64_t name;
    std::uint32_t name_size, offset;
    std::uint64_t address, missed;
  } link_info{};
  size = sizeof link_info;
  if (bpf_obj_get_info_by_fd(link.get(), &link_info, &size) != 0 || size < sizeof link_info ||
      link_info.event_type == 0)
    return std::nullopt;
  return link_info.missed + program_info.recursion_misses;
}

}  // namespace probeline::bpf
