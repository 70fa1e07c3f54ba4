#include "image/host.h"

#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/text.h"

namespace probeline {

bool is_locked_down() { return contains(read_file("/sys/kernel/security/lockdown").value_or(""), "[confidentiality]"); }

bool is_tracefs(const std::string& path) {
  struct statfs status {};
  return statfs(path.c_str(), &status) == 0 && (status.f_type == TRACEFS_MAGIC || status.f_type == DEBUGFS_MAGIC);
}

std::string tracefs_mount_point() {
  constexpr const char* usual_mount_point = "/sys/kernel/tracing";
  if (is_tracefs(usual_mount_point)) return usual_mount_point;
  const std::string mounts = read_file("/proc/mounts").value_or("");
  for (const std::string_view line : split_lines(mounts)) {
    const auto words = split(line);
    if (words.size() > 2 && words[2] == "tracefs") return std::string(words[1]);
    if (words.size() > 2 && words[2] == "debugfs") return fmt::format("{}/tracing", words[1]);
  }
  return usual_mount_point;
}

bool ensure_tracefs_at(const std::string& path) {
  return is_tracefs(path) || mount("nodev", path.c_str(), "tracefs", 0, nullptr) == 0;
}

}  // namespace probeline
