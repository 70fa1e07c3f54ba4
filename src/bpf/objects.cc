#include "bpf/objects.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <cstring>

#include "base/text.h"
#include "image/host.h"

namespace probeline::bpf {
namespace {

constexpr std::uint32_t only_key = 0;

template <class Options>
Options blank_options() {
  Options options;
  std::memset(&options, 0, sizeof options);  // libbpf checks the padding too.
  options.sz = sizeof options;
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

Failure refused(int code, std::string_view action) {
  if ((code == EPERM || code == EACCES) && is_locked_down())
    return fail(ErrorKind::forbidden, "The kernel is locked down, which forbids probes and BPF that reads its memory.");
  if ((code == EPERM || code == EACCES) && geteuid() == 0)
    return fail(ErrorKind::needs_root, "No permission to {}, even as root.", action,
                advice("A container, a seccomp filter, a security module or lockdown may forbid it."));
  if (code == EPERM || code == EACCES)
    return fail(ErrorKind::needs_root,
                "No permission to {}: tracing takes root. Please run this command again with sudo.", action);
  if (code == ENOSYS)
    return fail(ErrorKind::unsupported,
                "Cannot {}: the kernel lacks CONFIG_BPF_SYSCALL or CONFIG_PERF_EVENTS, or a seccomp filter hides them.",
                action);
  return fail(code, "Cannot {}: {}.", action, describe_errno(code));
}

Result<Descriptor> create_map(bpf_map_type type, std::size_t key_size, std::size_t value_size, std::size_t entries) {
  const int map = bpf_map_create(type, "probeline", static_cast<std::uint32_t>(key_size),
                                 static_cast<std::uint32_t>(value_size), static_cast<std::uint32_t>(entries), nullptr);
  if (map < 0) return refused(-map, "create a BPF map");
  return Descriptor(map);
}

Result<void> read_variable(const Descriptor& map, void* value) {
  if (bpf_map_lookup_elem(map.get(), &only_key, value) != 0) return refused(errno, "read a BPF map");
  return {};
}

Result<void> write_variable(const Descriptor& map, const void* value) {
  if (bpf_map_update_elem(map.get(), &only_key, value, BPF_ANY) != 0) return refused(errno, "write to a BPF map");
  return {};
}

bool read_entry(const Descriptor& map, const void* key, void* value) {
  return bpf_map_lookup_elem(map.get(), key, value) == 0;
}

void each_entry(const Descriptor& map, void* key, void* value, const std::function<void()>& visit) {
  for (const void* previous = nullptr; bpf_map_get_next_key(map.get(), previous, key) == 0; previous = key) {
    if (bpf_map_lookup_elem(map.get(), key, value) == 0) visit();  // Else a program has just deleted it.
  }
}

void clear_map(const Descriptor& map, std::size_t key_size) {
  std::vector<std::uint8_t> key(key_size);
  while (bpf_map_get_next_key(map.get(), nullptr, key.data()) == 0) {
    if (bpf_map_delete_elem(map.get(), key.data()) != 0) return;
  }
}

Result<Descriptor> load_program(bpf_prog_type type, const Assembler& code, std::uint32_t tracepoint_type) {
  const std::vector<bpf_insn> instructions = TRY(code.finish());
  auto options = blank_options<bpf_prog_load_opts>();
  options.prog_flags = code.may_sleep ? BPF_F_SLEEPABLE : 0;
  options.attach_btf_id = tracepoint_type;
  if (type == BPF_PROG_TYPE_TRACING) options.expected_attach_type = BPF_TRACE_RAW_TP;
  // The helpers that read memory are for programs under a licence that is compatible with the kernel's.
  const int program = bpf_prog_load(type, "probeline", "GPL", instructions.data(), instructions.size(), &options);
  if (program >= 0) return Descriptor(program);
  // These come after the verifier has accepted the program, and then its last line is no complaint.
  if (program == -EMFILE || program == -ENFILE || program == -ENOMEM) return refused(-program, "load a BPF program");
  const std::string complaint = is_locked_down() ? "" : verifier_complaint(type, instructions, options);
  if (complaint.empty()) return refused(is_locked_down() ? EPERM : -program, "load a BPF program");
  if (contains(complaint, "func "))
    return fail(ErrorKind::unsupported, "This kernel lacks a BPF helper that is needed: {}.", complaint);
  return fail(-program, "The kernel refused the BPF program: {}.", complaint);
}

Result<void> run_once(const Assembler& code) {
  return run_with(TRY(load_program(BPF_PROG_TYPE_RAW_TRACEPOINT, code)), 0);
}

Result<void> run_with(const Descriptor& program, std::uint64_t argument) {
  auto options = blank_options<bpf_test_run_opts>();
  options.ctx_in = &argument;
  options.ctx_size_in = sizeof argument;
  if (bpf_prog_test_run_opts(program.get(), &options) != 0) return refused(errno, "run a BPF program");
  return {};
}

Result<Descriptor> open_perf_event(perf_event_attr attributes, int pid, int cpu) {
  attributes.size = sizeof attributes;
  const auto event = static_cast<int>(syscall(SYS_perf_event_open, &attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC));
  if (event < 0) return refused(errno, "open a perf event");
  return Descriptor(event);
}

std::size_t possible_cpus() { return static_cast<std::size_t>(std::max(libbpf_num_possible_cpus(), 1)); }

bool is_kernel_older_than(const char* version) {
  utsname machine{};
  uname(&machine);
  return strverscmp(machine.release, version) < 0;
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
  TRY(load_program(BPF_PROG_TYPE_KPROBE, nothing));
  // This helper came with links to perf events. Distributions carry both back, so the version cannot tell.
  const int has_helper = libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, BPF_FUNC_get_attach_cookie, nullptr);
  if (has_helper == 1) return {};
  if (has_helper < 0) return refused(-has_helper, "ask for a BPF helper");
  utsname machine{};
  uname(&machine);
  return fail(ErrorKind::unsupported, "Live tracing needs Linux 5.15 or later, and this is {}.",
              std::string_view(machine.release), Advice{"Probes in tracefs work here: use", Control::add});
}

}  // namespace probeline::bpf
