#include "waits/blockers.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "base/text.h"
#include "waits/wakings.h"

namespace probeline {
namespace {

constexpr std::uint64_t flag_bits = 7;

bool is_task(const KernelObject& task) {
  return task && task["thread_pid"] && task["group_leader.group_leader"] == task["group_leader"] &&
         task["group_leader"];
}

Blocker owned_by(std::string kind, const KernelObject& lock, std::uint64_t owner_with_flags) {
  const KernelObject owner = lock.kernel().object("task_struct", owner_with_flags & ~flag_bits);
  if (is_task(owner)) return {std::move(kind), lock.address(), {owner}, true};
  return {std::move(kind), lock.address(), {}, false, "Its owner has exited, or is just letting go."};
}

Blocker of_rwsem(const KernelObject& lock) {
  constexpr std::uint64_t is_written = 1, has_waiters = 2, unused = 0xf8, one_reader = 0x100, most_readers = 1 << 22;
  const std::uint64_t count = lock["count"].number(), readers = count / one_reader;
  if ((count & has_waiters) == 0 || (count & unused) != 0 || readers > most_readers) return {};
  if ((count & is_written) != 0) return owned_by("rwsem", lock, lock["owner"].number());
  return {"rwsem",
          lock.address(),
          {},
          false,
          fmt::format("It is held by {}, and the kernel does not know who that is.", counted(readers, "reader"))};
}

Blocker of_mutex(const KernelObject& lock) {
  constexpr std::uint64_t has_waiters = 1;
  const std::uint64_t owner = lock["owner"].number();
  const Blocker blocker = (owner & has_waiters) != 0 ? owned_by("mutex", lock, owner) : Blocker();
  // Other things point to a waiter too, so without a list of its own only an owner shows that it is a mutex.
  return blocker.owners.empty() && !lock["wait_list"] ? Blocker() : blocker;
}

}  // namespace

/// The part of a sleeping task's stack that is in use.
class Blockers::Stack {
 public:
  explicit Stack(const KernelObject& task) : task_(task) {
    constexpr std::uint64_t least_size = 16384, largest_size = 1 << 17;
    const std::uint64_t pages = task["stack_vm_area.nr_pages"].number(), base = task["stack"].number();
    const std::uint64_t size = std::clamp(pages * static_cast<std::uint64_t>(getpagesize()), least_size, largest_size);
    // One processor saves the registers on the stack, and the other in the task.
    const KernelObject registers = task["thread.cpu_context"];
    add(registers.address(), registers.address() + registers.type().size());
    const std::uint64_t top = (registers ? registers["sp"] : task["thread.sp"]).number();
    if (top - base < size) add(top, base + size);
  }

  /// The links of the structures on it that name the task, innermost first.
  std::vector<std::uint64_t> links(std::string_view tag, std::string_view task, std::string_view link) const {
    const auto task_at = task_.kernel().types.offset_of(tag, task), link_at = task_.kernel().types.offset_of(tag, link);
    std::vector<std::uint64_t> found;
    for (const auto& [address, word] : words_) {
      if (word == task_.address() && task_at && link_at) found.push_back(address - *task_at + *link_at);
    }
    return found;
  }

  std::set<std::uint64_t> pointers() const {
    std::set<std::uint64_t> found{task_["blocked_on"].address()};
    for (const auto& [address, word] : words_) found.insert(word);
    return found;
  }

 private:
  void add(std::uint64_t start, std::uint64_t end) {
    for (std::uint64_t address = start; address < end; address += 8) {
      const std::uint64_t word = task_.kernel().word_at(address);
      if (word >> 56 == 0xff && word % 8 == 0) words_.emplace_back(address, word);
    }
  }

  KernelObject task_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> words_;
};

// What an earlier call left on the stack has neighbours that no longer point back to it.
const std::set<std::uint64_t>& Blockers::ring_at(std::uint64_t link) {
  constexpr std::size_t most_waiters = 1 << 17;
  if (const auto known = rings_by_link_.find(link); known != rings_by_link_.end()) return *known->second;
  std::set<std::uint64_t>& ring = rings_.emplace_back();
  std::uint64_t next = link;
  while (ring.size() < most_waiters && kernel_.word_at(kernel_.word_at(next) + 8) == next && ring.insert(next).second)
    next = kernel_.word_at(next);
  if (next != link) ring.clear();
  for (const std::uint64_t member : ring) rings_by_link_[member] = &ring;
  return ring;
}

// The waiters of both locks look alike. An rwsem that readers have could pass for a mutex, but hardly the other way.
Blocker Blockers::in_lock(const Stack& stack) {
  for (const bool is_mutex : {false, true}) {
    for (const std::uint64_t link : stack.links(is_mutex ? "mutex_waiter" : "rwsem_waiter", "task", "list")) {
      const std::set<std::uint64_t>& ring = ring_at(link);
      for (const std::uint64_t pointer : ring.empty() ? ring : stack.pointers()) {
        const KernelObject lock = kernel_.object(is_mutex ? "mutex" : "rw_semaphore", pointer);
        // Since Linux 7.1 the lock points to its first waiter, and is not in the list itself.
        const std::uint64_t head = (lock["wait_list"] ? lock["wait_list"] : lock["first_waiter.list"]).address();
        if (!ring.contains(head) || (lock["wait_list"] && head == link)) continue;
        if (Blocker blocker = is_mutex ? of_mutex(lock) : of_rwsem(lock); !blocker.kind.empty()) return blocker;
      }
    }
  }
  return {};
}

// A request may be queued behind another request. The last of those waits for a lock that was granted.
Blocker Blockers::of_file_lock(KernelObject request) {
  const auto blocker_of = [&](const KernelObject& lock) {
    return kernel_.object("file_lock", part_of_lock(lock, "blocker").address());
  };
  if (!blocker_of(request)) return {};
  for (std::set<std::uint64_t> seen; blocker_of(request) && seen.insert(request.address()).second;)
    request = blocker_of(request);
  const auto [known, is_new] = file_locks_.try_emplace(request.address());
  if (!is_new) return known->second;
  const KernelObject lists = part_of_lock(request, "file")["f_inode.i_flctx"];
  for (const auto& [list, kind] :
       {std::pair{"flc_flock", "file lock"}, {"flc_posix", "record lock"}, {"flc_lease", "lease"}}) {
    if (std::ranges::count(locks_in(lists[list]), request) == 0) continue;
    Blocker& blocker = known->second = {kind, request.address()};
    for (const Use& use : uses_of_lock(request, UINT64_MAX)) blocker.owners.push_back(use.task);
    // Any thread of the process can unlock a file. A lease is taken away after a while.
    blocker.needs_owner = blocker.owners.size() == 1 && blocker.owners.front()["signal.nr_threads"].number() == 1 &&
                          blocker.kind != "lease";
    if (blocker.owners.empty()) blocker.remark = "No task here has it, so it is the kernel's own or a remote one's.";
  }
  return known->second;
}

Blocker Blockers::of_frozen_file_system(const KernelObject& semaphore) {
  constexpr std::uint64_t levels = 3;
  for (std::uint64_t level = 0; semaphore && level < levels; ++level) {
    const KernelObject system = semaphore.element(-level).container("super_block", "s_writers.rw_sem");
    if (!system || system["s_root.d_sb"] != system || system["s_writers.frozen"].number() == 0) continue;
    const std::string device = remark_on_device(system.kernel(), system["s_dev"].number());
    return {"frozen file system",
            system.address(),
            {},
            false,
            fmt::format("That is the {} on {}. {}", system["s_type.name"].text(), system["s_id"].text(),
                        device.empty() ? "The kernel does not know who froze it." : device)};
  }
  return {};
}

Blocker Blockers::in_queue(const Stack& stack) {
  for (const std::uint64_t link : stack.links("wait_queue_entry", "private", "entry")) {
    for (const std::uint64_t head : ring_at(link)) {
      const KernelObject queue = kernel_.object("list_head", head).container("wait_queue_head", "head");
      const KernelObject request = queue.container("file_lock", "c.flc_wait");
      Blocker blocker = ring_at(link).size() == 2 && head != link
                            ? of_file_lock(request ? request : queue.container("file_lock", "fl_wait"))
                            : Blocker();
      if (blocker.kind.empty()) blocker = of_frozen_file_system(queue.container("percpu_rw_semaphore", "waiters"));
      if (!blocker.kind.empty()) return blocker;
    }
  }
  return {};
}

// The kernel knows no owner of such a futex, but the C library keeps one beside it. Only that id is taken from the
// program's memory, and only if the rest looks like a locked mutex.
Blocker Blockers::of_pthread_mutex(const KernelObject& task, const WaitingThread& thread) {
  constexpr int kinds = 0x3ff;
  Blocker blocker{"futex", thread.arguments[0] ^ task["mm"].address(), {}, false, "The kernel knows no owner of it."};
  const auto memory = can_ask_proc_about(task)
                          ? open_file(fmt::format("/proc/{}/mem", id_for_us(task["thread_pid"])), O_RDONLY)
                          : fail(Error());
  pthread_mutex_t mutex{};
  if (!memory || thread.is_compat ||
      pread(memory->get(), &mutex, sizeof mutex, static_cast<off_t>(thread.arguments[0])) != sizeof mutex)
    return blocker;
  if (mutex.__data.__lock != 2 || mutex.__data.__nusers == 0 || (mutex.__data.__kind & ~kinds) != 0) return blocker;
  for (const KernelObject& other : task["signal.thread_head"].list("task_struct", "thread_node")) {
    const KernelObject id = other["thread_pid"];
    if (std::cmp_equal(id["numbers"].element(id["level"].number())["nr"].number(), mutex.__data.__owner))
      return {"pthread mutex", blocker.object, {other}, thread.arguments[3] == 0};
  }
  return blocker;
}

Blocker Blockers::of(const KernelObject& task, const WaitingThread& thread, bool is_in_futex) {
  if (const KernelObject lock = task["pi_blocked_on.lock"]) {
    Blocker blocker = owned_by(is_in_futex ? "PI futex" : "real-time mutex", lock, lock["owner"].address());
    blocker.needs_owner = blocker.needs_owner && (!is_in_futex || thread.arguments[3] == 0);
    return blocker;
  }
  const Stack stack(task);
  if (Blocker blocker = in_lock(stack); !blocker.kind.empty()) return blocker;
  if (Blocker blocker = in_queue(stack); !blocker.kind.empty()) return blocker;
  return is_in_futex && waits_for_futex_lock(thread.arguments[1], thread.arguments[2]) ? of_pthread_mutex(task, thread)
                                                                                       : Blocker();
}

std::string remark_on_device(const KernelState& kernel, std::uint64_t device) {
  constexpr unsigned minor_bits = 20;
  const std::string folder =
      fmt::format("/sys/dev/block/{}:{}/dm", device >> minor_bits, device & ((1U << minor_bits) - 1));
  if (!kernel.is_running() || trim(read_file(folder + "/suspended").value_or("")) != "1") return "";
  return fmt::format("The device-mapper device {} is suspended.", trim(read_file(folder + "/name").value_or("")));
}

}  // namespace probeline
