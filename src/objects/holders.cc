#include "objects/holders.h"

#include <set>

namespace probeline {
namespace {

/// The low byte of a pointer to a node of a maple tree has the node's type.
void add_leaves(KernelState& kernel, std::uint64_t entry, std::uint64_t last, std::vector<std::uint64_t>& leaves,
                unsigned depth = 0) {
  constexpr unsigned deepest_tree = 8;
  const std::uint64_t type = entry >> 3 & 0xf;
  const bool has_gaps = type == kernel.types.enumerator("maple_arange_64");
  const KernelObject node = kernel.object(has_gaps ? "maple_arange_64" : "maple_range_64", entry & ~0xffUL);
  const KernelObject pivots = node["pivot"], slots = node["slot"];
  const std::uint64_t count = depth < deepest_tree ? pivots.type().length().value_or(0) : 0;
  const bool is_leaf = type == kernel.types.enumerator("maple_leaf_64");
  for (std::uint64_t index = 0; count != 0 && index <= count; ++index) {
    const std::uint64_t pivot = index < count ? pivots.element(index).number() : 0;
    const std::uint64_t end = pivot != 0 || index == 0 ? pivot : last;
    if (const std::uint64_t slot = slots.element(index).number(); slot != 0)
      is_leaf ? leaves.push_back(slot) : add_leaves(kernel, slot, end, leaves, depth + 1);
    if (end >= last) return;
  }
}

std::vector<std::uint64_t> mappings_of(const KernelObject& memory) {
  std::vector<std::uint64_t> mappings;
  if (const std::uint64_t root = memory["mm_mt.ma_root"].number(); root != 0)
    add_leaves(memory.kernel(), root, UINT64_MAX, mappings);
  // They were a list before Linux 6.1.
  const std::uint64_t count = memory["map_count"].number();
  for (KernelObject next = memory["mmap"]; next && mappings.size() < count; next = next["vm_next"])
    mappings.push_back(next.address());
  return mappings;
}

class UseFinder {
 public:
  UseFinder(KernelState& kernel, Uses uses, const std::function<bool(const Use&)>& matches)
      : kernel_(kernel), uses_(uses), matches_(matches) {}

  // Threads mostly share all of this, but need not, and the first may have exited.
  std::optional<Use> in_process(const KernelObject& leader) {
    seen_.clear();
    found_.reset();
    for (const KernelObject& thread : leader["signal.thread_head"].list("task_struct", "thread_node")) {
      if (uses_ == Uses::all && is_new(thread["mm"])) try_file({Use::Kind::executable, thread}, thread["mm.exe_file"]);
      if (is_new(thread["files"])) try_descriptors(thread);
      if (uses_ == Uses::all && is_new(thread["fs"])) {
        try_use({Use::Kind::directory, thread, KernelPath::at(thread["fs.pwd"])});
        try_use({Use::Kind::root, thread, KernelPath::at(thread["fs.root"])});
      }
      if (uses_ == Uses::all && !found_ && is_new(thread["mm.pgd"])) try_mappings(thread);
      if (found_) break;
    }
    return found_;
  }

 private:
  bool is_new(const KernelObject& shared) { return shared && seen_.insert(shared.address()).second; }

  void try_use(const Use& use) {
    if (!found_ && matches_(use)) found_ = use;
  }

  void try_file(Use use, const KernelObject& file) {
    if (found_ || !file) return;
    use.file = file;
    if (uses_ == Uses::all) use.path = KernelPath::at(file["f_path"]);
    try_use(use);
  }

  void try_descriptors(const KernelObject& thread) {
    constexpr std::uint64_t most_descriptors = 1 << 24;
    const KernelObject table = thread["files.fdt"];
    const std::uint64_t files = table["fd"].number(), count = std::min(table["max_fds"].number(), most_descriptors);
    for (std::uint64_t descriptor = 0; descriptor < count && !found_; ++descriptor)
      try_file({Use::Kind::descriptor, thread, {}, {}, descriptor},
               {kernel_, file_type_, kernel_.word_at(files + 8 * descriptor)});
  }

  void try_mappings(const KernelObject& thread) {
    for (const std::uint64_t mapping : mappings_of(thread["mm"]))
      try_file({Use::Kind::mapping, thread}, KernelObject(kernel_, mapping_type_, mapping)["vm_file"]);
  }

  KernelState& kernel_;
  Uses uses_;
  const std::function<bool(const Use&)>& matches_;
  Type file_type_ = kernel_.types.structure("file"), mapping_type_ = kernel_.types.structure("vm_area_struct");
  std::set<std::uint64_t> seen_;
  std::optional<Use> found_;
};

}  // namespace

int id_for_us(const KernelObject& id) {
  const KernelObject own = id ? id.kernel().own_task()["thread_pid"] : KernelObject();
  const std::uint64_t level = own["level"].number();
  const KernelObject entry = id["numbers"].element(level);
  const bool is_visible = id["level"].number() >= level && entry["ns"] == own["numbers"].element(level)["ns"];
  return is_visible ? static_cast<int>(entry["nr"].number()) : 0;
}

// The list of processes is a ring, so ours can stand for its head.
std::vector<KernelObject> all_processes(KernelState& kernel) {
  const KernelObject own = kernel.own_task()["group_leader"];
  std::vector<KernelObject> processes = own["tasks"].list("task_struct", "tasks");
  processes.push_back(own);
  return processes;
}

std::vector<Use> find_uses(KernelState& kernel, Uses uses, std::uint64_t time_ns,
                           const std::function<bool(const Use&)>& matches) {
  std::multimap<std::uint64_t, Use> by_start;
  UseFinder finder(kernel, uses, matches);
  for (const KernelObject& process : all_processes(kernel)) {
    const std::uint64_t start = process["start_time"].number();
    if (auto use = start <= time_ns ? finder.in_process(process) : std::nullopt) by_start.emplace(start, *use);
  }
  std::vector<Use> found;
  for (const auto& [start, use] : by_start) found.push_back(use);
  return found;
}

// A mapping keeps a file open too, and with it its locks.
std::vector<Use> uses_of_file(const KernelObject& file, std::uint64_t time_ns) {
  const auto is_it = [&](const Use& use) { return use.file == file; };
  if (!file) return {};
  const std::vector<Use> uses = find_uses(file.kernel(), Uses::descriptors, time_ns, is_it);
  return uses.empty() ? find_uses(file.kernel(), Uses::all, time_ns, is_it) : uses;
}

// The members that locks and leases share became a structure of their own in Linux 6.9.
KernelObject part_of_lock(const KernelObject& lock, std::string_view name) {
  return lock["c"] ? lock[fmt::format("c.flc_{}", name)] : lock[fmt::format("fl_{}", name)];
}

std::vector<KernelObject> locks_in(const KernelObject& list) {
  const std::vector<KernelObject> locks = list.list("file_lock", "c.flc_list");
  return locks.empty() ? list.list("file_lock", "fl_list") : locks;
}

std::vector<Use> uses_of_lock(const KernelObject& lock, std::uint64_t time_ns) {
  constexpr std::uint64_t is_posix = 0x1, is_of_open_file = 0x400;  // FL_POSIX and FL_OFDLCK
  if ((part_of_lock(lock, "flags").number() & (is_posix | is_of_open_file)) != is_posix)
    return uses_of_file(part_of_lock(lock, "file"), time_ns);
  // A POSIX lock belongs to a table of descriptors, and not to the children that have inherited the file.
  const std::uint64_t owner = part_of_lock(lock, "owner").number();
  const KernelObject inode = part_of_lock(lock, "file")["f_inode"];
  return find_uses(lock.kernel(), Uses::descriptors, time_ns, [&](const Use& use) {
    return use.task["files"].address() == owner && use.file["f_inode"] == inode;
  });
}

bool can_ask_proc_about(const KernelObject& task, Asking what) {
  constexpr std::uint64_t has_writer_or_waiters = 3;
  const auto is_free = [&](std::string_view count) { return (task[count].number() & has_writer_or_waiters) == 0; };
  return task.kernel().is_running() && is_free("signal.exec_update_lock.count") &&
         (what == Asking::stack || is_free("mm.mmap_lock.count"));
}

Party party_of_task(const KernelObject& task) {
  const KernelObject process_id = task["group_leader.thread_pid"];
  return {.task = Task{id_for_us(process_id), id_for_us(task["thread_pid"]), task["comm"].text()},
          .own_pid = static_cast<int>(process_id["numbers"].element(process_id["level"].number())["nr"].number()),
          .cgroup = name_of_cgroup(task["cgroups.dfl_cgrp"])};
}

}  // namespace probeline
