#include "causes/held_objects.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/mount.h>

#include "base/text.h"
#include "objects/holders.h"

namespace probeline {
namespace {

// These are macros of the kernel, which BTF lacks. They have not changed since before it had BPF.
constexpr std::uint64_t open_for_writing = 0x2;   // FMODE_WRITE
constexpr std::uint64_t is_being_broken = 0x300;  // FL_DOWNGRADE_PENDING and FL_UNLOCK_PENDING

std::string how_it_uses(const Use& use) {
  const std::string path = name_of_path(use.path, KernelPath::at(use.task["fs.root"]));
  const std::string what = path.empty() ? "it" : path_in_sentence(path);
  switch (use.kind) {
    case Use::Kind::descriptor:
      return fmt::format("has {} open as descriptor {}", what, use.descriptor);
    case Use::Kind::executable:
      return "runs " + what;
    case Use::Kind::mapping:
      return fmt::format("has {} mapped", what);
    case Use::Kind::directory:
      return fmt::format("has {} as its working directory", what);
    case Use::Kind::root:
      break;
  }
  return "has its root there";
}

std::vector<Party> parties_of(const std::string& object, std::vector<Use> uses) {
  std::vector<Party> parties;
  for (Use& use : uses) {
    if (use.file) use.path = KernelPath::at(use.file["f_path"]);
    Party& party = parties.emplace_back(party_of_task(use.task));
    party.object = object;
    party.how = how_it_uses(use);
  }
  return parties;
}

std::vector<Party> holders_of(const Failed& failed, const std::string& object, Uses uses,
                              const std::function<bool(const Use&)>& matches) {
  return parties_of(object, find_uses(failed.kernel, uses, failed.end_ns, matches));
}

std::vector<Party> holders_of_file(const Failed& failed, const std::string& object, const KernelObject& file) {
  return parties_of(object, uses_of_file(file, failed.end_ns));
}

/// `start` goes on with who, and `end` says more of the object.
Cause held_by(std::string_view start, std::vector<Party> parties, std::string_view end = "") {
  constexpr std::size_t most_names = 4;
  std::vector<std::string> names;
  std::ranges::transform(parties, std::back_inserter(names), label_of);
  if (names.empty()) names.emplace_back("the kernel itself, or a task that has let go of it since");
  return {fmt::format("{} {}{}.", start, list_some(names, most_names), end), std::move(parties)};
}

bool writes(const Use& use) { return (use.file["f_mode"].number() & open_for_writing) != 0; }

std::optional<Value> argument_of(const Call& call, std::string_view name) {
  const auto found = std::ranges::find(call.arguments, name, &Value::name);
  return found == call.arguments.end() ? std::nullopt : std::optional(*found);
}

/// A search for a conflict ends at the first, so that is the last socket that it looked at.
Cause address_in_use(const Failed& failed) {
  const std::vector<SeenObject> sockets = failed.seen("sock");
  const std::uint64_t own = failed.task.has("socket") ? failed.task.number("socket")
                            : sockets.empty()         ? 0
                                                      : sockets.back().address;
  const auto other = std::ranges::find_if(sockets, [&](const SeenObject& one) { return one.address != own; });
  if (!failed.grounds.is_complete || other == sockets.end() || other->is_outdated) return {};
  const KernelObject socket = failed.object(*other), common = socket["__sk_common"];
  const std::string address = name_of_socket(socket);
  const bool is_local = common["skc_family"].number() == AF_UNIX;
  const auto asked = argument_of(failed.call, "umyaddr");
  // Its memory may have gone to another socket.
  const bool has_other_port = !is_local && asked && contains(asked->readable, ":") &&
                              !contains(asked->readable, fmt::format(":{}}}", common["skc_num"].number()));
  if (common["skc_refcnt"].signed_number() <= 0 || address.empty() || has_other_port)
    return {"The socket that had the address has been closed since."};
  const std::uint64_t state = common["skc_state"].number();
  if (state == TCP_TIME_WAIT)
    return {fmt::format("The port is held by the kernel itself, for a connection of {} in TIME_WAIT.", address)};
  if (!socket["sk_socket"])
    return {fmt::format("The port is held by the kernel itself, for a connection of {} that was closed.", address)};
  return held_by(
      is_local ? "The address is held by" : "The port is held by",
      holders_of_file(failed, other->variable, socket["sk_socket.file"]),
      fmt::format(", with a socket that {} {}", state == TCP_LISTEN ? "listens on" : "is bound to", address));
}

/// The first lock that a call handles is its request, and the search for a conflict ends at the last.
Cause file_is_locked(const Failed& failed) {
  const std::vector<SeenObject> seen = failed.seen("file_lock");
  const auto other =
      std::ranges::find_if(seen, [&](const SeenObject& one) { return one.address != seen.back().address; });
  const bool asks_for_lock = failed.call.system_call == "flock" || failed.call.system_call.starts_with("fcntl");
  if (!failed.grounds.is_complete || !asks_for_lock || other == seen.end() || other->is_outdated) return {};
  const KernelObject lock = failed.object(*other), inode = part_of_lock(lock, "file")["f_inode"];
  const bool is_whole_file = (part_of_lock(lock, "flags").number() & is_flock) != 0;
  const std::vector<KernelObject> locks = locks_in(inode[is_whole_file ? "i_flctx.flc_flock" : "i_flctx.flc_posix"]);
  if (std::ranges::count(locks, lock) == 0 || inode["i_ino"].number() != failed.task.number("inode number"))
    return {"The lock that was in the way has been released since."};
  // If one flock is in the way then all are, since either it is alone or the request is for a write lock.
  std::vector<Party> parties;
  for (const KernelObject& held : is_whole_file ? locks : std::vector{lock}) {
    if (!is_whole_file || part_of_lock(held, "file").address() != failed.task.number("file"))
      std::ranges::move(parties_of(other->variable, uses_of_lock(held, failed.end_ns)), std::back_inserter(parties));
  }
  const std::int64_t end = lock["fl_end"].signed_number();
  const std::string range =
      fmt::format(" on bytes {} to {}", lock["fl_start"].number(), end == INT64_MAX ? "the end" : std::to_string(end));
  return held_by("The file is locked by", std::move(parties),
                 fmt::format(", with a {} lock{}", part_of_lock(lock, "type").number() == F_WRLCK ? "write" : "read",
                             is_whole_file ? "" : range));
}

Cause file_is_leased(const Failed& failed) {
  const std::vector<SeenObject> inodes = failed.seen("inode");
  if (inodes.empty() || (failed.seen("file_lease").empty() && failed.seen("file_lock").empty())) return {};
  std::vector<Party> parties;
  const std::string object = inodes.front().variable + "->i_flctx->flc_lease";
  for (const KernelObject& lease : locks_in(failed.object(inodes.front())["i_flctx.flc_lease"])) {
    if ((part_of_lock(lease, "flags").number() & is_being_broken) != 0)
      std::ranges::move(holders_of_file(failed, object, part_of_lock(lease, "file")), std::back_inserter(parties));
  }
  return parties.empty() ? Cause() : held_by("The file has a lease, which is held by", std::move(parties));
}

/// `i_writecount` counts the writers up, and those who run the file down.
Cause text_is_busy(const Failed& failed) {
  const std::vector<SeenObject> inodes = failed.seen("inode"), files = failed.seen("file");
  if (inodes.empty() && files.empty()) return {};
  const KernelObject inode = inodes.empty() ? failed.object(files.front())["f_inode"] : failed.object(inodes.front());
  const std::string object = inodes.empty() ? files.front().variable + "->f_inode" : inodes.front().variable;
  const std::int64_t writers = inode["i_writecount"].signed_number();
  const bool is_exec = failed.call.system_call.starts_with("execve");
  if (is_exec ? writers <= 0 : writers >= 0) return {};
  return held_by(is_exec ? "The program is open for writing in" : "The file is the program of",
                 holders_of(failed, object, Uses::all, [&](const Use& use) {
                   return (is_exec ? writes(use) : use.kind == Use::Kind::executable) && use.file["f_inode"] == inode;
                 }));
}

Cause mount_is_busy(const Failed& failed) {
  const std::vector<SeenObject> mounts = failed.seen("mount");
  if (failed.call.system_call != "umount2" || mounts.empty() || !failed.grounds.is_complete) return {};
  // It is the one that the call names, unless that has a peer which would go with it.
  const auto tested = std::ranges::find_if(mounts, &SeenObject::is_tested);
  const SeenObject& busy = tested != mounts.end() ? *tested : mounts.back();
  const KernelObject mount = failed.object(busy);
  Cause cause = held_by("The mount is in use by", holders_of(failed, busy.variable, Uses::all,
                                                             [&](const Use& use) { return use.path.mount == mount; }));
  std::vector<std::string> below;
  for (const KernelObject& child : mount["mnt_mounts"].list("mount", "mnt_child"))
    below.push_back(path_in_sentence(name_of_path({child, child["mnt.mnt_root"]}, failed.root())));
  if (below.empty()) return cause;
  cause.reason = fmt::format("{}The kernel itself holds it, for what is mounted below it: {}.",
                             cause.parties.empty() ? "" : cause.reason + " ", list_some(below, 4));
  return cause;
}

Cause file_system_has_writers(const Failed& failed) {
  const auto flags = argument_of(failed.call, "flags");
  const std::vector<SeenObject> systems = failed.seen("super_block"), mounts = failed.seen("mount");
  constexpr std::uint64_t to_read_only = MS_REMOUNT | MS_RDONLY;
  if (failed.call.system_call != "mount" || !flags || (flags->number & to_read_only) != to_read_only) return {};
  const std::vector<SeenObject>& objects = (flags->number & MS_BIND) != 0 ? mounts : systems;
  if (objects.empty()) return {};
  const KernelObject whole = failed.object(objects.back());
  auto parties = holders_of(failed, objects.back().variable, Uses::all, [&](const Use& use) {
    return writes(use) && S_ISREG(use.file["f_inode.i_mode"].number()) &&
           (use.path.mount == whole || use.path.mount["mnt.mnt_sb"] == whole);
  });
  return parties.empty() ? Cause() : held_by("Files there are open for writing in", std::move(parties));
}

/// `bd_holder` is whatever its claimer chose: the open file for O_EXCL, and the superblock for a mount.
Cause device_is_claimed(const Failed& failed) {
  const std::vector<SeenObject> devices = failed.seen("block_device");
  if (devices.empty() || !failed.grounds.is_complete) return {};
  const KernelObject device = failed.object(devices.front());
  const std::uint64_t holder = device["bd_holder"].number();
  if (holder == 0) return {};
  if (const KernelObject system = failed.kernel.object("super_block", holder); system["s_bdev"] == device)
    return {
        fmt::format("The device is held by the kernel itself: it is mounted, as {}.", system["s_type.name"].text())};
  auto parties =
      holders_of_file(failed, devices.front().variable + "->bd_holder", failed.kernel.object("file", holder));
  return parties.empty() ? Cause() : held_by("The device is held by", std::move(parties));
}

struct HeldKind {
  int error;
  std::string_view tags;
  Cause (*find)(const Failed&);
};

constexpr auto held_kinds = std::to_array<HeldKind>({
    {EADDRINUSE, "sock", address_in_use},
    {EAGAIN, "file_lock", file_is_locked},
    {EAGAIN, "inode file_lease file_lock", file_is_leased},
    {ETXTBSY, "inode file", text_is_busy},
    {EBUSY, "mount", mount_is_busy},
    {EBUSY, "mount super_block", file_system_has_writers},
    {EBUSY, "block_device", device_is_claimed},
});

}  // namespace

std::vector<std::string_view> tags_held_for(int error) {
  std::vector<std::string_view> tags;
  for (const HeldKind& kind : held_kinds) {
    if (kind.error == error) std::ranges::copy(split(kind.tags), std::back_inserter(tags));
  }
  return tags;
}

Cause find_holders(const Failed& failed) {
  for (const HeldKind& kind : held_kinds) {
    if (Cause cause = kind.error == failed.error() ? kind.find(failed) : Cause(); !cause.reason.empty()) return cause;
  }
  return {};
}

}  // namespace probeline
