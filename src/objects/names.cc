#include "objects/names.h"

#include <netinet/in.h>
#include <sys/un.h>

#include <deque>

#include "values/socket_addresses.h"

namespace probeline {
namespace {

constexpr unsigned deepest_path = 2048;

bool lies_below(KernelObject dentry, const KernelObject& top) {
  for (unsigned depth = 0; dentry && dentry != top && depth < deepest_path; ++depth) {
    const KernelObject parent = dentry["d_parent"];
    if (parent == dentry) return false;
    dentry = parent;
  }
  return dentry == top;
}

std::vector<std::uint8_t> bytes_of(const KernelObject& object, std::size_t size) {
  std::vector<std::uint8_t> bytes(size);
  return object && object.kernel().read(object.address(), bytes) ? bytes : std::vector<std::uint8_t>();
}

std::string name_of_local_socket(const KernelObject& address) {
  return local_socket_text(
      bytes_of(address["name"], std::min<std::uint64_t>(address["len"].number(), sizeof(sockaddr_un))));
}

}  // namespace

std::string name_of_path(KernelPath path, const KernelPath& root) {
  std::string name;
  for (unsigned depth = 0; path.mount && path.dentry && depth < deepest_path; ++depth) {
    const bool is_at_mount = path.dentry == path.mount["mnt.mnt_root"];
    const bool is_at_top = is_at_mount && path.mount["mnt_parent"] == path.mount;
    // When the last task of a namespace exits, each of its mounts is left as its own parent.
    if (is_at_top && path != root && path.mount["mnt_ns.root"] != path.mount) break;
    if (path == root || is_at_top) return name.empty() ? "/" : name;
    if (is_at_mount) {
      path = {path.mount["mnt_parent"], path.mount["mnt_mountpoint"]};
      continue;
    }
    if (path.dentry["d_parent"] == path.dentry) break;
    name.insert(0, "/" + path.dentry["d_name.name"].text());
    path.dentry = path.dentry["d_parent"];
  }
  return "";
}

std::string name_of_entry(const KernelObject& dentry, const KernelPath& root) {
  constexpr std::size_t most_mounts = 100'000;
  std::deque<KernelObject> mounts{root.mount};
  for (std::size_t count = 0; !mounts.empty() && count < most_mounts; ++count, mounts.pop_front()) {
    const KernelObject& mount = mounts.front();
    const KernelObject top = mount == root.mount ? root.dentry : mount["mnt.mnt_root"];
    if (mount["mnt.mnt_sb"] == dentry["d_sb"] && lies_below(dentry, top)) return name_of_path({mount, dentry}, root);
    std::ranges::copy(mount["mnt_mounts"].list("mount", "mnt_child"), std::back_inserter(mounts));
  }
  return "";
}

std::vector<KernelObject> entries_of_inode(const KernelObject& inode) {
  std::vector<KernelObject> entries = inode["i_dentry"].list("dentry", "d_u|d_alias");
  std::erase_if(entries, [&](const KernelObject& entry) { return entry["d_inode"] != inode; });
  return entries;
}

std::string name_of_cgroup(const KernelObject& cgroup) {
  if (!cgroup) return "";
  const KernelObject top = cgroup.kernel().own_task()["nsproxy.cgroup_ns.root_cset.dfl_cgrp.kn"];
  std::string name;
  KernelObject node = cgroup["kn"];
  for (unsigned depth = 0; node != top && node["parent|__parent"] && depth < deepest_path; ++depth) {
    name.insert(0, "/" + node["name"].text());
    node = node["parent|__parent"];
  }
  return node && name.empty() ? "/" : name;
}

std::string name_of_socket(const KernelObject& socket) {
  const KernelObject common = socket["__sk_common"];
  switch (common["skc_family"].number()) {
    case AF_INET:
      return endpoint_text(bytes_of(common["skc_rcv_saddr"], sizeof(in_addr)), common["skc_num"].number());
    case AF_INET6:
      return endpoint_text(bytes_of(common["skc_v6_rcv_saddr"], sizeof(in6_addr)), common["skc_num"].number());
    case AF_UNIX:
      return name_of_local_socket(socket["(unix_sock).addr"]);
    default:
      return "";
  }
}

std::string path_in_sentence(const std::string& path) {
  const bool is_plain =
      path.find_first_of(" \t\n\"") == std::string::npos && !path.ends_with(',') && !path.ends_with('.');
  return is_plain ? path : fmt::format("{:?}", path);
}

}  // namespace probeline
