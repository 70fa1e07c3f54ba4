// The cgroup that a trace is about, by any of the names that people have for one.
#pragma once

#include "base/file.h"

namespace probeline {

/// Gives its folder in the cgroup2 file system. `name` is a path, with or without that mount, a systemd unit, or at
/// least the first twelve digits of a container's id.
Result<std::string> find_cgroup(std::string_view name);
/// The same below a given mount.
Result<std::string> find_cgroup(std::string_view name, const std::string& mount);

/// The threads that are in a cgroup's folder, or below it, now.
std::vector<int> threads_in_cgroup(const std::string& folder);

}  // namespace probeline
