#include "causes/failure.h"

#include "values/reading.h"

namespace probeline {

std::vector<SeenObject> Failed::seen(std::string_view tag) const {
  std::vector<SeenObject> found;
  std::copy_if(grounds.objects.rbegin(), grounds.objects.rend(), std::back_inserter(found),
               [&](const SeenObject& one) { return one.tag == tag; });
  return found;
}

KernelPath root_in(KernelState& kernel, const Capture::Values& task) {
  return {kernel.object("vfsmount", task.number("root", 0)).container("mount", "mnt"),
          kernel.object("dentry", task.number("root", 1))};
}

void give_cause(Call& call, Cause cause) {
  call.reason = std::move(cause.reason);
  call.parties = std::move(cause.parties);
  call.denied_by = std::move(cause.denial);
}

Expression argument_of_system_call(std::size_t argument, std::uint64_t size) {
  const auto& saved_at = host_arch().kernel.system_calls->native.saved_arguments;
  return load(plus(leaf(Operation::tracepoint_argument, 0), saved_at.at(argument)), size);
}

Expression file_of_argument(KernelTypes& types, std::size_t argument, const Expression& of_task) {
  const Capture::Root task{"task_struct", of_task};
  const Expression number = argument_of_system_call(argument, 4);
  const Expression is_in_table = combine(Operation::less, number, member_value(types, task, "files.fdt.max_fds"));
  const Expression entry = combine(Operation::add, member_value(types, task, "files.fdt.fd"),
                                   combine(Operation::multiply, number, constant(8)));
  return load(combine(Operation::multiply, entry, is_in_table), 8);
}

Capture plan_task_state(KernelTypes& types, bool is_at_system_call) {
  constexpr auto members = std::to_array<std::pair<const char*, const char*>>({
      {"uid", "cred.fsuid"},
      {"capabilities", "cred.cap_effective"},
      {"user namespace", "cred.user_ns"},
      {"user namespace id", "cred.user_ns.ns.inum"},
      {"user namespace level", "cred.user_ns.level"},
      {"network namespace", "nsproxy.net_ns"},
      {"IPC namespace", "nsproxy.ipc_ns"},
      {"root", "fs.root"},
      {"limits", "signal.rlim"},
      {"user's counts", "cred.ucounts.rlimit"},
      {"mapped pages", "mm.total_vm"},
      {"data pages", "mm.data_vm"},
      {"locked pages", "mm.locked_vm"},
  });
  Capture state(types);
  const Capture::Root task{"task_struct", current_task()};
  for (const auto& [name, path] : members) state.add(name, task, path);
  if (!is_at_system_call) return state;

  state.add("is traced", task, "ptrace");
  state.add("filters", task, "seccomp.filter_count");
  state.add("listener", task, "seccomp.filter.notif");
  state.add("second listener", task, "seccomp.filter.prev.notif");
  const Capture::Root file{"file", file_of_argument(types, 0)};
  state.add_number("file", file.pointer);
  state.add("mapping", file, "f_mapping");
  state.add("mapping's inode number", file, "f_mapping.host.i_ino");
  state.add("inode number", file, "f_inode.i_ino");

  state.add("socket", file, "private_data.(socket).sk");
  return state;
}

std::string label_of(const Party& party) {
  if (!party.task) return "an interrupt";
  return party.task->pid != 0 ? fmt::format("{}/{}", party.task->comm, party.task->pid)
                              : party.task->comm + ", outside our PID namespace";
}

Value number_detail(std::string name, std::int64_t number) {
  return {.name = std::move(name),
          .kind = Value::Kind::signed_integer,
          .text = std::to_string(number),
          .number = static_cast<std::uint64_t>(number),
          .is_number = true};
}

Value word_detail(std::string name, const std::string& word) {
  return {.name = std::move(name), .kind = Value::Kind::other, .text = word};
}

Value text_detail(std::string name, const std::string& text) {
  return {.name = std::move(name), .kind = Value::Kind::string, .text = as_c_string(text), .bytes = text};
}

}  // namespace probeline
