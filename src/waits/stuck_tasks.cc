#include "waits/stuck_tasks.h"

#include <unistd.h>

#include "base/text.h"
#include "causes/arguments.h"
#include "causes/failure.h"
#include "waits/wakings.h"

namespace probeline {
namespace {

// These are the kernel's TASK_INTERRUPTIBLE and so on.
constexpr std::uint64_t interruptible = 1, uninterruptible = 2, stopped = 4, traced = 8, no_load = 0x400,
                        real_time_lock = 0x1000;

std::uint64_t state_of(const KernelObject& task) { return task["__state|state"].number(); }
std::uint64_t switches_of(const KernelObject& task) { return task["nvcsw"].number() + task["nivcsw"].number(); }
bool is_asleep(std::uint64_t state) { return (state & (interruptible | uninterruptible | real_time_lock)) != 0; }
bool is_blocked(std::uint64_t state) { return is_asleep(state) && (state & (interruptible | no_load)) == 0; }

KernelObject file_of(const KernelObject& task, std::uint64_t descriptor) {
  const KernelObject table = task["files.fdt"];
  const auto number = static_cast<std::uint32_t>(descriptor);
  const std::uint64_t file =
      number < table["max_fds"].number() ? task.kernel().word_at(table["fd"].number() + 8UL * number) : 0;
  return task.kernel().object("file", file);
}

std::string reason_for(const Blocker& blocker, const std::vector<Party>& owners) {
  if (blocker.kind.empty()) return blocker.remark;
  std::vector<std::string> names;
  for (const Party& owner : owners)
    names.push_back(owner.task->tid != 0 ? fmt::format("{}/{}", owner.task->comm, owner.task->tid) : label_of(owner));
  const std::string what = fmt::format("It waits for {} {}", blocker.kind == "rwsem" ? "an" : "a", blocker.kind);
  return names.empty() ? fmt::format("{}. {}", what, blocker.remark)
                       : fmt::format("{}, which is held by {}.", what, list_some(names, 4));
}

}  // namespace

StuckFinder::StuckFinder(KernelState& kernel, ArgumentReader arguments_of, ThreadReader in_dump)
    : kernel_(kernel),
      arguments_of_(std::move(arguments_of)),
      in_dump_(std::move(in_dump)),
      system_calls_(*kernel.image().arch) {
  kernel_.forget();
  for (const KernelObject& process : all_processes(kernel_)) {
    for (const KernelObject& thread : process["signal.thread_head"].list("task_struct", "thread_node"))
      threads_[id_for_us(thread["thread_pid"])] = thread;
  }
  threads_.erase(0);
}

// The scheduler notes when a task last ran, by its CPU's clock for tasks. That clock leaves out interrupts, and is not
// updated while the CPU is idle. Both only make the result smaller.
std::optional<std::uint64_t> StuckFinder::time_asleep(const KernelObject& task) {
  const KernelObject queue = task["se.cfs_rq.rq"];
  const std::uint64_t last_ran = task["se.exec_start"].number(), clock = queue["clock_task"].number();
  if (last_ran == 0 || clock < last_ran) return std::nullopt;
  const std::uint64_t now = kernel_.own_task()["se.cfs_rq.rq.clock"].number();
  return clock - last_ran + now - std::min(now, queue["clock"].number());
}

void StuckFinder::look_at_call(Waiter& waiter, const WaitingThread& thread) {
  StuckTask& stuck = waiter.stuck;
  stuck.system_call = system_calls_.name_of(*thread.system_call, thread.is_compat);
  stuck.arguments = arguments_of_(stuck.system_call, thread);
  describe_arguments(stuck.system_call, stuck.arguments, [&](std::size_t index) {
    return name_of_file(file_of(waiter.task, stuck.arguments[index].number), KernelPath::at(waiter.task["fs.root"]));
  });
  if (!waiter.blocker.kind.empty() || !is_blocked(waiter.state) || stuck.arguments.empty() ||
      !is_descriptor(stuck.arguments.front().name))
    return;
  const KernelObject inode = file_of(waiter.task, thread.arguments[0])["f_inode"];
  const std::string device =
      remark_on_device(kernel_, inode[S_ISBLK(inode["i_mode"].number()) ? "i_rdev" : "i_sb.s_dev"].number());
  if (!device.empty()) waiter.blocker.remark = device + " Its file is on that.";
}

StuckFinder::Waiter& StuckFinder::look_at(const KernelObject& task) {
  const auto [known, is_new] = waiters_.try_emplace(task.address());
  Waiter& waiter = known->second;
  if (!is_new) return waiter;
  waiter = {task, party_of_task(task), state_of(task), switches_of(task)};
  StuckTask& stuck = waiter.stuck;
  stuck.task = *waiter.party.task;
  if (!is_asleep(waiter.state)) return waiter;
  const WaitingThread thread =
      in_dump_ ? in_dump_(task)
               : (can_ask_proc_about(task, Asking::stack) ? look_at_thread(stuck.task.tid) : std::nullopt)
                     .value_or(WaitingThread());
  const auto [place, is_new_place] = places_by_stack_.try_emplace(thread.kernel_stack);
  if (is_new_place) {
    std::vector<ImageAddress> calls = calls_in_stack(kernel_.workspace(), thread.kernel_stack);
    std::ranges::reverse(calls);
    place->second = places_.at(calls);
  }
  stuck.frames = place->second.frames;
  stuck.access = place->second.access;
  stuck.waited_ns = time_asleep(task);
  waiter.blocker = blockers_.of(
      task, thread, thread.system_call && system_calls_.name_of(*thread.system_call, thread.is_compat) == "futex");
  if (in_dump_ && thread.kernel_stack.empty() && waiter.blocker.kind.empty())
    waiter.blocker.remark = "Its stack is missing from the dump.";
  if (thread.system_call) look_at_call(waiter, thread);
  // Without an object, it is not known that two tasks wait for the same thing.
  const std::uint64_t object = waiter.blocker.object != 0 ? waiter.blocker.object : task.address();
  stuck.wait_number = wait_numbers_.try_emplace({&place->second, object}, wait_numbers_.size() + 1).first->second;
  return waiter;
}

std::vector<Party> StuckFinder::owners_of(const Waiter& waiter, std::vector<const Waiter*> chain) const {
  constexpr std::size_t longest_chain = 8;
  std::vector<Party> parties;
  chain.push_back(&waiter);
  for (const KernelObject& task : waiter.blocker.owners) {
    const Waiter& owner = waiters_.at(task.address());
    Party& party = parties.emplace_back(owner.party);
    party.object = waiter.stuck.access;
    const bool speaks_for_all = waiter.blocker.needs_owner ||
                                !contains_one_of(waiter.blocker.kind, {"lock", "lease"}) ||
                                task["signal.nr_threads"].number() == 1;
    if (std::ranges::count(chain, &owner) != 0) {
      party.how = "holds it, which closes the circle";
    } else if (owner.has_moved || owner.state == 0) {
      party.how = "holds it, and is running";
    } else if ((owner.state & (stopped | traced)) != 0) {
      party.how = (owner.state & stopped) != 0 ? "holds it, and is stopped" : "holds it, and is stopped by its tracer";
    } else if (!speaks_for_all || !is_asleep(owner.state)) {
      party.how = "holds it";
    } else {
      party.frames = owner.stuck.frames;
      party.how = "holds it, and waits";
      if (!owner.stuck.system_call.empty()) party.how += " in " + owner.stuck.system_call;
      if (!owner.blocker.kind.empty()) party.how += " for the " + owner.blocker.kind;
      if (!owner.stuck.access.empty()) party.how += (owner.blocker.kind.empty() ? " on " : " ") + owner.stuck.access;
      if (!owner.blocker.remark.empty()) party.how += ". " + owner.blocker.remark;
      // Several owners of each lock would make the tree grow without bound.
      if (chain.size() < longest_chain && (parties.size() == 1 || chain.size() == 1))
        party.parties = owners_of(owner, chain);
    }
  }
  return parties;
}

bool StuckFinder::is_deadlocked(const Waiter& waiter) const {
  std::set<const Waiter*> seen;
  for (const Waiter* next = &waiter; seen.insert(next).second;) {
    if (next->has_moved || !next->blocker.needs_owner) return false;
    next = &waiters_.at(next->blocker.owners.front().address());
    if (next == &waiter) return true;
  }
  return false;
}

std::vector<StuckTask> StuckFinder::explain(const std::vector<int>& threads) {
  std::vector<const Waiter*> wanted;
  for (const int tid : threads) {
    if (threads_.contains(tid)) wanted.push_back(&look_at(threads_.at(tid)));
  }
  for (std::vector<const Waiter*> open = wanted; !open.empty();) {
    const Waiter& waiter = *open.back();
    open.pop_back();
    for (const KernelObject& owner : waiter.blocker.owners) {
      if (!waiters_.contains(owner.address())) open.push_back(&look_at(owner));
    }
  }
  // What was read at different times holds together only for the tasks that have not run in between.
  kernel_.forget();
  for (auto& [address, waiter] : waiters_)
    waiter.has_moved = switches_of(waiter.task) != waiter.switches || state_of(waiter.task) != waiter.state;

  std::vector<StuckTask> tasks;
  for (const Waiter* waiter : wanted) {
    if (waiter->has_moved || !is_asleep(waiter->state)) continue;
    StuckTask& stuck = tasks.emplace_back(waiter->stuck);
    stuck.parties = owners_of(*waiter, {});
    stuck.deadlock = is_deadlocked(*waiter);
    stuck.reason = reason_for(waiter->blocker, stuck.parties) + (stuck.deadlock ? " This is a deadlock." : "");
  }
  std::ranges::stable_sort(tasks, std::greater<>(), &StuckTask::waited_ns);
  return tasks;
}

/// It is quick, and rules out nearly all that sleep.
bool StuckFinder::may_wait_for_lock(int tid) const {
  if (in_dump_) return true;
  const std::string place = read_file(fmt::format("/proc/{}/wchan", tid)).value_or("");
  if (!contains(place, "futex")) return contains_one_of(place, {"lock", "lease", "setlk", "rt_mutex"});
  const auto thread = can_ask_proc_about(threads_.at(tid), Asking::stack) ? look_at_thread(tid, false) : std::nullopt;
  return thread && waits_for_futex_lock(thread->arguments[1], thread->arguments[2]);
}

std::set<int> StuckFinder::members_of(const TraceScope& scope) const {
  constexpr std::size_t longest_comm = 15;
  std::set<int> members;
  if (!in_dump_) {
    for (const Task& task : threads_in(scope)) members.insert(task.tid);
    return members;
  }
  for (const auto& [tid, task] : threads_) {
    if ((scope.pid == 0 || task["tgid"].signed_number() == scope.pid) &&
        (scope.comm.empty() || task["comm"].text() == scope.comm.substr(0, longest_comm)))
      members.insert(tid);
  }
  return members;
}

StuckTasks StuckFinder::in_scope(const TraceScope& scope) {
  const std::set<int> members = scope.has_all_tasks() ? std::set<int>() : members_of(scope);
  std::vector<int> wanted;
  std::uint64_t sleepers = 0;
  for (const auto& [tid, task] : threads_) {
    const std::uint64_t state = scope.has_all_tasks() || members.contains(tid) ? state_of(task) : 0;
    if (!is_asleep(state)) continue;
    ++sleepers;
    if (scope.pid != 0 || is_blocked(state) ||
        ((state & interruptible) != 0 && may_wait_for_lock(tid) && !look_at(task).blocker.owners.empty()))
      wanted.push_back(tid);
  }
  std::vector<StuckTask> tasks = explain(wanted);
  const std::uint64_t others = sleepers - tasks.size();
  return {std::move(tasks), others};
}

}  // namespace probeline
