// The kernel's helper gives ids only to the tasks of the very namespace that it is asked about. A task of a nested one
// has ids there too, in its `struct pid`, whose layout BTF tells.
#include "trace/task_ids.h"

#include <bpf/btf.h>

#include "bpf/objects.h"
#include "trace/site_program.h"

namespace probeline {
namespace {

using namespace bpf;
using Layout = TaskIds::Layout;

constexpr ino_t first_pid_namespace = 0xeffffffc;

/// It looks into unnamed members too: a randomized structure has most of its own in one.
std::optional<std::int32_t> offset_in(const btf* types, const btf_type* record, std::string_view name) {
  for (std::uint32_t index = 0; record != nullptr && btf_is_composite(record) && index < btf_vlen(record); ++index) {
    const btf_member& member = btf_members(record)[index];
    const auto offset = static_cast<std::int32_t>(btf_member_bit_offset(record, index) / 8);
    if (btf__name_by_offset(types, member.name_off) == name) return offset;
    const auto inner =
        member.name_off == 0 ? offset_in(types, btf__type_by_id(types, member.type), name) : std::nullopt;
    if (inner) return offset + *inner;
  }
  return std::nullopt;
}

std::optional<Layout> read_layout() {
  const auto bytes = read_file("/sys/kernel/btf/vmlinux");
  const std::unique_ptr<btf, ReleaseWith<btf__free>> types(bytes ? btf__new(bytes->data(), count_of(*bytes)) : nullptr);
  if (!types) return std::nullopt;
  const auto structure = [&](const char* name) {
    return btf__type_by_id(types.get(),
                           static_cast<std::uint32_t>(btf__find_by_name_kind(types.get(), name, BTF_KIND_STRUCT)));
  };
  bool is_whole = true;
  const auto offset = [&](const char* record, std::string_view member) {
    const auto found = offset_in(types.get(), structure(record), member);
    is_whole = is_whole && found;
    return found.value_or(0);
  };
  Layout layout{offset("task_struct", "group_leader"),
                offset("task_struct", "thread_pid"),
                offset("pid", "level"),
                offset("pid", "numbers"),
                offset("upid", "nr"),
                offset("upid", "ns")};
  if (!is_whole) return std::nullopt;
  layout.size_of_number_entry = static_cast<std::int32_t>(structure("upid")->size);
  return layout;
}

/// `r0 = *(base + offset)`, or 0 if that cannot be read.
void emit_read(Assembler& program, Register base, std::int32_t offset, std::uint64_t size) {
  program.point(r3, base, offset);
  program.store_number(frame, stack::loaded, 0);
  program.point(r1, frame, stack::loaded);
  program.set(r2, size);
  program.call(BPF_FUNC_probe_read_kernel);
  program.load(r0, frame, stack::loaded);
}

/// Leaves the `struct pid` of the current thread or process in `also_saved`.
void emit_pid(Assembler& program, const Layout& layout, bool of_process) {
  program.call(BPF_FUNC_get_current_task);
  if (of_process) emit_read(program, r0, layout.group_leader, 8);
  emit_read(program, r0, layout.thread_pid, 8);
  program.move(also_saved, r0);
}

std::int32_t own_entry(const Layout& layout) { return layout.numbers + layout.own_level * layout.size_of_number_entry; }

Result<std::uint64_t> read_from_own_pid(const Layout& layout, std::int32_t offset, std::uint64_t size) {
  const Descriptor result = TRY(create_variable(8));
  Assembler program;
  emit_pid(program, layout, false);
  emit_read(program, also_saved, offset, size);
  program.set_map_value(r1, result.get());
  program.store(r1, 0, r0);
  program.leave();
  TRY(run_once(program));
  std::uint64_t value = 0;
  TRY(read_variable(result, &value));
  return value;
}

}  // namespace

Result<TaskIds> TaskIds::open(int traced_pid) {
  TaskIds ids;
  if (const auto status = file_status("/proc/self/ns/pid"); status && status->st_ino != first_pid_namespace)
    ids.namespace_ = status;
  if (ids.namespace_) ids.layout_ = read_layout();
  if (auto& layout = ids.layout_) {
    layout->own_level = static_cast<std::int32_t>(TRY(read_from_own_pid(*layout, layout->level, 4)));
    layout->own_namespace = TRY(read_from_own_pid(*layout, own_entry(*layout) + layout->owner, 8));
  } else if (ids.namespace_ && traced_pid != 0 &&
             !is_same_file("/proc/self/ns/pid", fmt::format("/proc/{}/ns/pid", traced_pid))) {
    return fail(ENOTSUP,
                "Process {} is in a nested PID namespace. To know it from inside another takes a kernel with BTF.",
                traced_pid);
  }
  return ids;
}

void TaskIds::emit(Assembler& program) const {
  if (!namespace_) {
    program.call(BPF_FUNC_get_current_pid_tgid);
    return program.store(frame, stack::task_ids, r0);
  }
  program.set(r1, namespace_->st_dev);
  program.set(r2, namespace_->st_ino);
  program.point(r3, frame, stack::task_ids);
  program.set(r4, 8);
  program.call(BPF_FUNC_get_ns_current_pid_tgid);
  if (!layout_) return;

  const Mark done = program.mark();
  program.jump_if(BPF_JEQ, r0, 0, done);
  for (const bool of_process : {false, true}) {
    emit_pid(program, *layout_, of_process);
    emit_read(program, also_saved, layout_->level, 4);
    program.jump_if(BPF_JLT, r0, layout_->own_level, done);
    emit_read(program, also_saved, own_entry(*layout_) + layout_->owner, 8);
    program.set(r1, layout_->own_namespace);
    program.jump_if_register(BPF_JNE, r0, r1, done);
    emit_read(program, also_saved, own_entry(*layout_) + layout_->number, 4);
    program.store(frame, stack::task_ids + (of_process ? 4 : 0), r0, BPF_W);
  }
  program.place(done);
}

}  // namespace probeline
