// What people call the kernel's objects. Each name is empty if the object is no longer whole.
#pragma once

#include "objects/kernel_state.h"

namespace probeline {

/// A `struct path`.
struct KernelPath {
  KernelObject mount;  ///< This is the `struct mount` around its `vfsmount`.
  KernelObject dentry;

  static KernelPath at(const KernelObject& path) { return {path["mnt"].container("mount", "mnt"), path["dentry"]}; }
  friend bool operator==(const KernelPath&, const KernelPath&) = default;
};

/// It is the path that a task with this root sees or, outside that root, the one in its mount namespace.
std::string name_of_path(KernelPath path, const KernelPath& root);
/// It goes through the first mount below the root that shows the entry.
std::string name_of_entry(const KernelObject& dentry, const KernelPath& root);
/// The entries that the kernel has in its cache for an inode.
std::vector<KernelObject> entries_of_inode(const KernelObject& inode);

/// As /proc/PID/cgroup shows it to us.
std::string name_of_cgroup(const KernelObject& cgroup);
/// The address that a socket is bound to.
std::string name_of_socket(const KernelObject& socket);

/// It is quoted if it would not be clear where it ends.
std::string path_in_sentence(const std::string& path);

}  // namespace probeline
