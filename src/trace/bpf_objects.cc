#include "trace/bpf_objects.h"

#include <bpf/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

#include "base/text.h"
#include "tracefs/tracefs.h"

namespace probeline::bpf {
namespace {

Failure refused(int code, std::string_view action) {
  if ((code == EPERM || code == EACCES) && is_locked_down())
    return fail(EPERM, "The kernel is locked down, which forbids probes and BPF that reads its memory.");
  if (code == EPERM || code == EACCES)
    return fail(EACCES, "No permission to {}: tracing takes root. Please run this command again with sudo.", action);
  if (code == ENOSYS)
    return fail(ENOTSUP, "This kernel cannot {}: it lacks CONFIG_BPF_SYSCALL or CONFIG_PERF_EVENTS.", action);
  return fail(code, "Cannot {}: {}.", action, describe_errno(code));
}

bpf_prog_load_opts load_options(bool may_sleep) {
  bpf_prog_load_opts options;
  std::memset(&options, 0, sizeof options);  // libbpf checks the padding too.
  options.sz = sizeof options;
  options.prog_flags = may_sleep ? BPF_F_SLEEPABLE : 0;
  return options;
}

std::string verifier_complaint(bpf_prog_type type, const std::vector<bpf_insn>& code, bpf_prog_load_opts options) {
  std::string log(1 << 20, '\0');
  options.log_level = 1;
  options.log_size = static_cast<std::uint32_t>(log.size());
  options.log_buf = log.data();
  const Descriptor unused(bpf_prog_load(type, nullptr, "GPL", code.data(), code.size(), &options));
  auto lines = split(log.c_str(), "\n");
  std::erase_if(lines, [](std::string_view line) { return line.starts_with("processed "); });
  return lines.empty() ? "" : std::string(lines.back());
}

}  // namespace

Result<Descriptor> create_map(bpf_map_type type, std::size_t key_size, std::size_t value_size, std::size_t entries) {
  const int map = bpf_map_create(type, "probeline", static_cast<std::uint32_t>(key_size),
                                 static_cast<std::uint32_t>(value_size), static_cast<std::uint32_t>(entries), nullptr);
  if (map == -EINVAL && type == BPF_MAP_TYPE_RINGBUF)
    return fail(ENOTSUP, "This kernel lacks BPF ring buffers, which came with Linux 5.8.");
  if (map < 0) return refused(-map, "create a BPF map");
  return Descriptor(map);
}

Result<Descriptor> load_program(bpf_prog_type type, const Assembler& code) {
  const std::vector<bpf_insn> instructions = TRY(code.finish());
  const bpf_prog_load_opts options = load_options(code.may_sleep);
  // The helpers that read memory are for programs under a licence that is compatible with the kernel's.
  const int program = bpf_prog_load(type, "probeline", "GPL", instructions.data(), instructions.size(), &options);
  if (program >= 0) return Descriptor(program);
  const std::string complaint = is_locked_down() ? "" : verifier_complaint(type, instructions, options);
  if (complaint.empty()) return refused(is_locked_down() ? EPERM : -program, "load a BPF program");
  if (contains(complaint, "func "))
    return fail(ENOTSUP, "This kernel lacks a BPF helper that is needed: {}.", complaint);
  return fail(-program, "The kernel refused the BPF program: {}.", complaint);
}

Result<Descriptor> open_perf_event(perf_event_attr attributes, int pid, int cpu) {
  attributes.size = sizeof attributes;
  const auto event = static_cast<int>(syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC));
  if (event < 0) return refused(errno, "open a perf event");
  return Descriptor(event);
}

Result<Attachment> attach(const Hook& hook, const Assembler& code) {
  const std::string_view kind = hook.is_user ? "uprobe" : "kprobe";
  const auto type =
      parse_decimal(trim(read_file(fmt::format("/sys/bus/event_source/devices/{}/type", kind)).value_or("")));
  if (!type)
    return fail(ENOTSUP, "This kernel has no {} event source: it lacks CONFIG_{}PROBE_EVENTS, or sysfs is not mounted.",
                kind, hook.is_user ? 'U' : 'K');
  Attachment attachment{.program = TRY(load_program(BPF_PROG_TYPE_KPROBE, code)), .is_kprobe = !hook.is_user};
  perf_event_attr attributes{.type = static_cast<std::uint32_t>(*type),
                             .config = hook.semaphore << 32 | (hook.is_return ? 1U : 0U)};
  attributes.config1 = reinterpret_cast<std::uintptr_t>(hook.name.c_str());
  attributes.config2 = hook.offset;
  // The program runs on every CPU, whichever one the event is opened for.
  auto event = open_perf_event(attributes, hook.pid != 0 ? hook.pid : -1, hook.pid != 0 ? -1 : 0);
  if (!event && event.error().code == ESRCH) event = open_perf_event(attributes, -1, 0);  // Its main thread has exited.
  if (!event && event.error().code != EACCES && event.error().code != EPERM && event.error().code != EMFILE)
    return fail(EILSEQ, "The kernel refused the {} at {}+{}: {}.", kind, hook.name, hook.offset,
                describe_errno(event.error().code));
  attachment.event = TRY(std::move(event));
  const int link = bpf_link_create(attachment.program.get(), attachment.event.get(), BPF_PERF_EVENT, nullptr);
  if (link == -EINVAL) return fail(ENOTSUP, "This kernel lacks BPF links for perf events, which came with Linux 5.15.");
  if (link < 0) return refused(-link, "attach a BPF program");
  attachment.link = Descriptor(link);
  return attachment;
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
  bpf_obj_get_info_by_fd(program.get(), &program_info, &size);
  if (!is_kprobe) return program_info.recursion_misses;
  // bpf_link_info as Linux 6.7 has it for a kprobe, which is newer than the headers here.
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

bool can_uprobes_sleep() {
  static const bool can = [] {
    Assembler nothing;
    nothing.may_sleep = true;
    nothing.leave();
    return load_program(BPF_PROG_TYPE_KPROBE, nothing).has_value();
  }();
  return can;
}

Result<void> check_support() {
  if (is_locked_down()) return refused(EPERM, "");
  Assembler nothing;
  nothing.leave();
  return load_program(BPF_PROG_TYPE_KPROBE, nothing).map([](const Descriptor& /*program*/) {});
}

}  // namespace probeline::bpf
