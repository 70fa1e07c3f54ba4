// The kernel's helper gives ids only to the tasks of the very namespace that it is asked about. A task of a nested one
// has ids there too, in its `struct pid`, whose layout BTF tells.
#include "trace/task_ids.h"

#include "base/text.h"
#include "bpf/objects.h"
#include "btf/types.h"

namespace probeline {
namespace {

using namespace bpf;
using Layout = TaskIds::Layout;

constexpr ino_t first_pid_namespace = 0xeffffffc;

std::optional<Layout> read_layout() {
  const auto types = BtfTypes::of_running_kernel();
  if (!types) return std::nullopt;
  bool is_whole = true;
  const auto offset = [&](const char* record, std::string_view name) {
    const auto member = (*types)->structure(record).member(name);
    is_whole = is_whole && member;
    return member ? static_cast<std::int32_t>(member->bit_offset / 8) : 0;
  };
  Layout layout{offset("task_struct", "group_leader"),
                offset("task_struct", "thread_pid"),
                offset("pid", "level"),
                offset("pid", "numbers"),
                offset("upid", "nr"),
                offset("upid", "ns")};
  if (!is_whole) return std::nullopt;
  layout.size_of_number_entry = static_cast<std::int32_t>((*types)->structure("upid").size());
  return layout;
}

/// Leaves the `struct pid` of the current thread or process in `also_saved`.
void emit_pid(Assembler& program, const Layout& layout, bool of_process) {
  program.call(BPF_FUNC_get_current_task);
  if (of_process) program.read_kernel(r0, layout.group_leader);
  program.read_kernel(r0, layout.thread_pid);
  program.move(also_saved, r0);
}

std::int32_t own_entry(const Layout& layout) { return layout.numbers + layout.own_level * layout.size_of_number_entry; }

Result<std::uint64_t> read_from_own_pid(const Layout& layout, std::int32_t offset, std::uint64_t size) {
  const Descriptor result = TRY(create_variable(8));
  Assembler program;
  emit_pid(program, layout, false);
  program.read_kernel(also_saved, offset, size);
  program.set_map_value(r1, result.get());
  program.store(r1, 0, r0);
  program.leave();
  TRY(run_once(program));
  std::uint64_t value = 0;
  TRY(read_variable(result, &value));
  return value;
}

}  // namespace

// A kernel without namespaces has no such file.
bool is_in_first_pid_namespace() {
  const auto status = file_status("/proc/self/ns/pid");
  return !status || status->st_ino == first_pid_namespace;
}

Result<Descriptor> create_array_by_thread(std::size_t value_size) {
  constexpr std::uint64_t most_ids = 1 << 22;  // PID_MAX_LIMIT
  const auto ids = parse_decimal(trim(read_file("/proc/sys/kernel/pid_max").value_or("")));
  return create_map(BPF_MAP_TYPE_ARRAY, 4, value_size, ids && is_in_first_pid_namespace() ? *ids : most_ids);
}

Result<TaskIds> TaskIds::open(int traced_pid) {
  TaskIds ids;
  if (!is_in_first_pid_namespace()) ids.namespace_ = file_status("/proc/self/ns/pid");
  if (ids.namespace_) ids.layout_ = read_layout();
  if (auto& layout = ids.layout_) {
    layout->own_level = static_cast<std::int32_t>(TRY(read_from_own_pid(*layout, layout->level, 4)));
    layout->own_namespace = TRY(read_from_own_pid(*layout, own_entry(*layout) + layout->owner, 8));
  } else if (ids.namespace_ && traced_pid != 0 &&
             !is_same_file("/proc/self/ns/pid", fmt::format("/proc/{}/ns/pid", traced_pid))) {
    return fail(ErrorKind::unsupported,
                "Process {} is in a nested PID namespace. To know it from inside another takes a kernel with BTF.",
                traced_pid);
  }
  return ids;
}

void TaskIds::emit(SiteProgram& program) const {
  if (!namespace_) {
    program.call(BPF_FUNC_get_current_pid_tgid);
    return program.store(frame, program.tid_slot(), r0);
  }
  program.set(r1, namespace_->st_dev);
  program.set(r2, namespace_->st_ino);
  program.point(r3, frame, program.tid_slot());
  program.set(r4, 8);
  program.call(BPF_FUNC_get_ns_current_pid_tgid);
  if (!layout_) return;

  const Label done = program.label();
  program.jump_if(BPF_JEQ, r0, 0, done);
  for (const bool of_process : {false, true}) {
    emit_pid(program, *layout_, of_process);
    program.read_kernel(also_saved, layout_->level, 4);
    program.jump_if(BPF_JLT, r0, layout_->own_level, done);
    program.read_kernel(also_saved, own_entry(*layout_) + layout_->owner);
    program.set(r1, layout_->own_namespace);
    program.jump_if_register(BPF_JNE, r0, r1, done);
    program.read_kernel(also_saved, own_entry(*layout_) + layout_->number, 4);
    program.store(frame, of_process ? program.pid_slot() : program.tid_slot(), r0, BPF_W);
  }
  program.place(done);
}

}  // namespace probeline
