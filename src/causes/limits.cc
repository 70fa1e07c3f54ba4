#include "causes/limits.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/bits.h"
#include "base/text.h"

namespace probeline {
namespace {

struct ResourceLimit {
  std::string_view name;
  std::string_view amount;  ///< This is what the task's state calls the amount in use, if it has that.
  std::size_t index = 0;
};

// In the order of their numbers. The user's counts are in that of `enum rlimit_type`.
constexpr auto resource_limits = std::to_array<ResourceLimit>({{"CPU"},
                                                               {"FSIZE"},
                                                               {"DATA", "data pages"},
                                                               {"STACK"},
                                                               {"CORE"},
                                                               {"RSS"},
                                                               {"NPROC", "user's counts", 0},
                                                               {"NOFILE"},
                                                               {"MEMLOCK", "locked pages"},
                                                               {"AS", "mapped pages"},
                                                               {"LOCKS"},
                                                               {"SIGPENDING", "user's counts", 2},
                                                               {"MSGQUEUE", "user's counts", 1},
                                                               {"NICE"},
                                                               {"RTPRIO"},
                                                               {"RTTIME"}});

struct CgroupLimit {
  std::string_view file, tag, member;
  std::string_view state;  ///< This is the structure's `cgroup_subsys_state`.
  std::string_view amount;
};

constexpr auto cgroup_limits = std::to_array<CgroupLimit>({
    {"pids.max", "pids_cgroup", "limit", "css", "counter"},
    {"cgroup.max.descendants", "cgroup", "max_descendants", "self", "nr_descendants"},
    {"cgroup.max.depth", "cgroup", "max_depth", "self", ""},
});

/// `used` is the amount in use, and `needed` what the kernel compared the limit with.
Cause limit_reached(const std::string& name, const std::string& whose, std::int64_t value,
                    std::optional<std::int64_t> used, std::optional<std::int64_t> needed) {
  Cause cause{
      fmt::format("It is limited by {}{}, which is {}", name, whose, value), {}, Denial{Denial::Kind::limit, name}};
  cause.denial->details.push_back(number_detail("value", value));
  if (used) cause.denial->details.push_back(number_detail("used", *used));
  if (needed) cause.denial->details.push_back(number_detail("compared_with", *needed));
  cause.reason += used     ? fmt::format(", with {} in use.", *used)
                  : needed ? fmt::format(". The kernel compared that with {}.", *needed)
                           : ".";
  return cause;
}

/// Whether the memory is in the structure that a path leads to from the task.
bool lies_behind(const Failed& failed, const TestedMemory& tested, const std::string& path) {
  KernelTypes& types = failed.kernel.types;
  const std::optional<Route>& route = types.route(types.structure("task_struct"), path + ".0");
  return route && route->hops == tested.hops;
}

Cause in_resource_limits(const Failed& failed, const TestedMemory& tested) {
  const auto first = failed.kernel.types.offset_of("signal_struct", "rlim");
  if (!first || !lies_behind(failed, tested, "signal") || !failed.task.has("limits")) return {};
  const std::uint64_t word = (tested.offset - *first) / 8;
  if (word / 2 >= resource_limits.size()) return {};
  const ResourceLimit& limit = resource_limits.at(word / 2);
  const std::uint64_t value = failed.task.number("limits", word);
  if (value == RLIM_INFINITY) return {};
  const std::uint64_t unit = limit.amount.ends_with("pages") ? static_cast<std::uint64_t>(getpagesize()) : 1;
  std::optional<std::int64_t> used;
  if (failed.task.has(limit.amount))
    used = static_cast<std::int64_t>(unit * failed.task.number(limit.amount, limit.index));
  // The lowest free descriptor is the count of those below it.
  if (word / 2 == RLIMIT_NOFILE && failed.error() == EMFILE && failed.call.system_call != "fcntl")
    used = tested.compared_with;
  return limit_reached(fmt::format("RLIMIT_{}", limit.name), word % 2 == 0 ? "" : " (the hard limit)",
                       static_cast<std::int64_t>(value), used, tested.compared_with);
}

Cause in_cgroups(const Failed& failed, const TestedMemory& tested) {
  for (const CgroupLimit& limit : cgroup_limits) {
    const auto offset = failed.kernel.types.offset_of(limit.tag, limit.member);
    if (!tested.address || !offset || failed.error() != EAGAIN) continue;
    const KernelObject owner = failed.kernel.object(limit.tag, *tested.address - *offset);
    const KernelObject state = owner[limit.state], cgroup = state["cgroup"];
    // Only the real thing is pointed back to by its cgroup.
    const bool is_real =
        limit.tag == "cgroup"
            ? cgroup == owner
            : state["ss"] && cgroup["subsys"].element(state["ss.id"].number()).number() == state.address();
    if (!is_real) continue;
    const std::string path = name_of_cgroup(cgroup);
    // A count that is read now may have changed since. Tasks are compared after the new one was added.
    std::optional<std::int64_t> used;
    if (!limit.amount.empty() && tested.compared_with)
      used = *tested.compared_with - (limit.file == "pids.max" ? 1 : 0);
    Cause cause = limit_reached(std::string(limit.file), " of the cgroup " + path_in_sentence(path),
                                tested.value.value_or(owner[limit.member].signed_number()), used, tested.compared_with);
    cause.denial->details.push_back(text_detail("cgroup", path));
    return cause;
  }
  return {};
}

/// The sets of sysctls that a namespace has: its name in the task's state, its path, its structure and the member.
constexpr auto sets_of_namespaces = std::to_array<std::array<const char*, 4>>({
    {"network namespace", "nsproxy.net_ns", "net", "sysctls"},
    {"IPC namespace", "nsproxy.ipc_ns", "ipc_namespace", "ipc_set"},
    {"IPC namespace", "nsproxy.ipc_ns", "ipc_namespace", "mq_set"},
    {"user namespace", "cred.user_ns", "user_namespace", "set"},
});

}  // namespace

Cause LimitFinder::in_sysctls(const Failed& failed, const TestedMemory& tested) {
  KernelState& kernel = failed.kernel;
  std::uint64_t address = tested.variable ? kernel.workspace()
                                                .to_runtime(*tested.variable->image, tested.variable->address)
                                                .value_or(RuntimeAddress())
                                                .value
                                          : tested.address.value_or(0);
  std::vector<Sysctl> sysctls;
  for (const auto& [name, path, tag, member] : sets_of_namespaces) {
    const KernelObject space = kernel.object(tag, failed.task.number(name));
    if (address == 0 && lies_behind(failed, tested, path)) address = space.address() + tested.offset;
    if (space && address - space.address() < space.type().size())
      std::ranges::move(list_sysctls(space[member]), std::back_inserter(sysctls));
  }
  if (tested.variable && !global_sysctls_)
    global_sysctls_ = list_sysctls(kernel.variable("sysctl_table_root", "ctl_table_root")["default_set"]);
  if (tested.variable) std::ranges::copy(*global_sysctls_, std::back_inserter(sysctls));
  std::erase_if(sysctls, [&](const Sysctl& one) { return address - one.start >= one.size; });
  // Several can share one variable, such as a time in seconds and in milliseconds.
  if (sysctls.size() != 1) return {};
  const std::int64_t now = KernelObject(kernel, integer_type(tested.size, true), address).signed_number();
  return limit_reached(sysctls.front().name, "", tested.value.value_or(now), std::nullopt, tested.compared_with);
}

Cause LimitFinder::find(const Failed& failed) {
  for (auto tested = failed.grounds.memory.rbegin(); tested != failed.grounds.memory.rend(); ++tested) {
    Cause cause = in_resource_limits(failed, *tested);
    if (!cause.denial) cause = in_cgroups(failed, *tested);
    if (!cause.denial) cause = in_sysctls(failed, *tested);
    if (cause.denial) return cause;
  }
  return {};
}

}  // namespace probeline
