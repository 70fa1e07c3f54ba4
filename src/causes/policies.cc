#include "causes/policies.h"

#include <linux/capability.h>

#include "base/errno_names.h"
#include "base/text.h"

namespace probeline {
namespace {

/// In the order of their numbers.
constexpr std::string_view capability_names =
    "CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE NET_BIND_SERVICE "
    "NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE SYS_PACCT SYS_ADMIN "
    "SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP MAC_OVERRIDE "
    "MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE";

std::string name_of_capability(std::uint64_t number) {
  const std::vector<std::string_view> names = split(capability_names);
  return number < names.size() ? fmt::format("CAP_{}", names[number]) : fmt::format("capability {}", number);
}

/// Each security module has a folder below `security/`. So have a few things that are none.
std::string module_of_file(std::string_view file) {
  constexpr std::string_view folder = "security/";
  const std::size_t start = file.starts_with(folder) ? 0 : file.rfind(fmt::format("/{}", folder)) + 1;
  if (!file.substr(start).starts_with(folder)) return "";
  const std::string_view rest = file.substr(start + folder.size()), name = before_any(rest, "/");
  return name == rest || name == "keys" ? "" : std::string(name);
}

/// Of a file's several names, only one that the call spelled is sure to be the one that it meant.
std::string name_of_inode(const Failed& failed, const KernelObject& inode) {
  std::vector<KernelObject> entries = entries_of_inode(inode);
  const auto is_not_spelled = [&](const KernelObject& entry) {
    const std::string name = entry["d_name.name"].text();
    return std::ranges::none_of(failed.call.arguments, [&](const Value& one) { return contains(one.bytes, name); });
  };
  if (entries.size() > 1 && !std::ranges::all_of(entries, is_not_spelled)) std::erase_if(entries, is_not_spelled);
  return entries.empty() ? "" : name_of_entry(entries.front(), failed.root());
}

Cause denied_by_mode(const Failed& failed, const KernelObject& inode) {
  const std::string path = name_of_inode(failed, inode);
  if (path.empty() || inode["i_nlink"].number() == 0)
    return {"The mode of a file forbids it. That file has been removed since, or is in no mount that the task sees."};
  const std::string mode = fmt::format("{:04o}", inode["i_mode"].number() & ALLPERMS);
  const auto owner = static_cast<std::int64_t>(inode["i_uid"].number());
  const auto group = static_cast<std::int64_t>(inode["i_gid"].number());
  const auto user = static_cast<std::int64_t>(failed.task.number("uid"));
  // All ones is "not read yet", and an odd value that somebody is reading it.
  const bool has_list = inode["i_acl"] && inode["i_acl"].address() % 2 == 0;
  return {fmt::format("The mode of {} forbids it for uid {}: it is {}{}, with owner {} and group {}.",
                      path_in_sentence(path), user, mode, has_list ? " and an ACL" : "", owner, group),
          {},
          Denial{Denial::Kind::mode,
                 path,
                 {text_detail("mode", mode), number_detail("owner", owner), number_detail("group", group),
                  number_detail("uid", user)}}};
}

bool overrides_mode(const FailedCheck& check) {
  return check.capability == CAP_DAC_OVERRIDE || check.capability == CAP_DAC_READ_SEARCH;
}

}  // namespace

std::vector<std::string_view> tags_of_policies(int error) {
  return error == EACCES || error == EPERM ? std::vector<std::string_view>{"inode", "aa_profile"}
                                           : std::vector<std::string_view>();
}

// A listener or a tracer can answer in the filter's place, and without either the kernel answers ENOSYS for them.
Cause seccomp_verdict(const Failed& failed) {
  const Capture::Values& task = failed.task;
  const std::uint64_t filters = task.number("filters");
  const bool is_own_verdict = (filters == 1 || filters == 2) && task.has("listener") && task.number("listener") == 0 &&
                              task.number("second listener") == 0 && task.number("is traced") == 0 &&
                              failed.error() != ENOSYS;
  Cause cause{"A seccomp filter denied it.", {}, Denial{Denial::Kind::seccomp, "seccomp"}};
  if (filters != 0) cause.denial->details.push_back(number_detail("filters", static_cast<std::int64_t>(filters)));
  if (!is_own_verdict) return cause;
  cause.denial->name = "SECCOMP_RET_ERRNO";
  cause.reason =
      fmt::format("A seccomp filter denied it, with the verdict SECCOMP_RET_ERRNO({}).", errno_name(failed.error()));
  return cause;
}

Cause find_security_module(const Failed& failed) {
  std::string module;
  for (const Call& link : failed.call.chain) {
    // A module's helpers are in lib/ and elsewhere, so the deepest that is in one counts.
    const std::string own = link.path.empty() ? "" : module_of_file(link.path.back().frames.back().file);
    if (!own.empty()) module = own;
  }
  if (module.empty() || tags_of_policies(failed.error()).empty()) return {};
  Cause cause{fmt::format("The security module {} denied it.", module), {}, Denial{Denial::Kind::lsm, module}};
  const std::vector<SeenObject> profiles = failed.seen("aa_profile");
  const auto is_another = [&](const SeenObject& one) { return one.address != profiles.front().address; };
  if (profiles.empty() || std::ranges::any_of(profiles, is_another)) return cause;
  const std::string profile = failed.object(profiles.front())["base.hname"].text();
  if (profile.empty()) return cause;
  cause.reason = fmt::format("The security module {} denied it, by the profile {}.", module, profile);
  cause.denial->details.push_back(text_detail("profile", profile));
  return cause;
}

Cause find_file_mode(const Failed& failed) {
  if (failed.error() != EACCES) return {};
  for (const FailedCheck& check : failed.grounds.checks) {
    if (overrides_mode(check) && check.inode != 0)
      return denied_by_mode(failed, failed.kernel.object("inode", check.inode));
  }
  // No capability lets a file run that has no execute bit, so none is checked.
  const std::vector<SeenObject> inodes = failed.seen("inode");
  if (inodes.empty() || failed.grounds.memory.empty() || !failed.call.system_call.starts_with("execve")) return {};
  const KernelObject inode = failed.object(inodes.front()), mode = inode["i_mode"];
  const bool cannot_run = S_ISREG(mode.number()) && (mode.number() & (S_IXUSR | S_IXGRP | S_IXOTH)) == 0;
  return cannot_run && failed.grounds.memory.back().address == mode.address() ? denied_by_mode(failed, inode) : Cause();
}

Cause find_missing_capability(const Failed& failed) {
  const Capture::Values& task = failed.task;
  if (!task.has("capabilities")) return {};
  const auto own_id = static_cast<std::int64_t>(task.number("user namespace id"));
  const bool is_in_first = task.number("user namespace level") == 0;
  std::vector<std::string> names;
  std::optional<std::int64_t> needed_in;
  bool has_it_inside = false;
  for (const FailedCheck& check : failed.grounds.checks) {
    const KernelObject space = check.is_of_first_namespace
                                   ? failed.kernel.variable("init_user_ns", "user_namespace")
                                   : failed.kernel.object("user_namespace", check.user_namespace);
    const bool is_own = space.address() == task.number("user namespace");
    const bool has_it = check.capability < 64 && (task.number("capabilities") >> check.capability & 1) != 0;
    // Then a security module has refused it, or an id has no mapping.
    if (has_it && (is_in_first || is_own || !space || space["level"].number() >= task.number("user namespace level")))
      continue;
    const std::string name = name_of_capability(check.capability);
    if (std::ranges::count(names, name) == 0) names.push_back(name);
    if (name != names.front() || !space) continue;
    needed_in = is_own ? own_id : static_cast<std::int64_t>(space["ns.inum"].number());
    has_it_inside = has_it;
  }
  if (names.empty()) return {};
  Cause cause{"It takes " + join(names, " or "), {}, Denial{Denial::Kind::capability, names.front()}};
  const auto name_of = [](std::int64_t id) { return fmt::format("user:[{}]", id); };
  if (needed_in) cause.denial->details.push_back(text_detail("namespace", name_of(*needed_in)));
  cause.denial->details.push_back(text_detail("task_namespace", name_of(own_id)));
  if (needed_in && (!is_in_first || needed_in != own_id))
    cause.reason += " in the user namespace " + name_of(*needed_in);
  cause.reason += has_it_inside ? fmt::format(". The task has that only in its own, {}.", name_of(own_id))
                                : ", which the task lacks.";
  return cause;
}

}  // namespace probeline
