#include "trace/cgroups.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"

namespace probeline {
namespace {

void add_folders(const std::string& folder, std::vector<std::string>& folders) {
  folders.push_back(folder);
  for (const std::string& entry : list_directory(folder)) {
    if (is_directory(entry)) add_folders(entry, folders);
  }
}

/// Runtimes call the folder `ID`, `docker-ID.scope` and the like. Podman and CRI-O have a second one for their monitor.
bool is_of_container(std::string_view folder, std::string_view id) {
  constexpr std::size_t shortest_id = 12;
  if (id.size() < shortest_id || !std::ranges::all_of(id, is_hex_digit) || contains(folder, "conmon")) return false;
  return std::ranges::any_of(split(folder, "-:"),
                             [&](std::string_view part) { return part.starts_with(to_lower(id)); });
}

}  // namespace

Result<std::string> find_cgroup(std::string_view name) {
  const std::string mounts = TRY(read_file("/proc/self/mounts"));
  for (const std::string_view line : split_lines(mounts)) {
    const std::vector<std::string_view> words = split(line);
    if (words.size() > 2 && words[2] == "cgroup2") return find_cgroup(name, std::string(words[1]));
  }
  return fail(ErrorKind::unsupported, "There is no cgroup {}: no cgroup2 file system is mounted.", name);
}

Result<std::string> find_cgroup(std::string_view name, const std::string& mount) {
  name = trim(name);
  for (const std::string& path : {std::string(name), fmt::format("{}/{}", mount, name)}) {
    if (!name.empty() && is_directory(path) && (real_path(path) + "/").starts_with(real_path(mount) + "/"))
      return real_path(path);
  }
  std::vector<std::string> folders, found;
  add_folders(mount, folders);
  SimilarNames similar(base_name(name));
  for (const std::string& folder : std::span(folders).subspan(1)) {
    const std::string_view own = base_name(folder);
    const std::string path = folder.substr(mount.size());
    if (own == name || own == fmt::format("{}.service", name) || is_of_container(own, name)) found.push_back(path);
    similar.consider(contains(name, ".") ? own : before_any(own, "."), path);
  }
  if (found.size() == 1) return mount + found.front();
  if (found.empty())
    return fail(ErrorKind::not_found, "There is no cgroup, unit or container {}. {}", name, similar.suggestion());
  return fail(ErrorKind::invalid, "{} can be any of the cgroups {}. Give its path.", name, list_some(found, 8));
}

std::vector<int> threads_in_cgroup(const std::string& folder) {
  std::vector<std::string> folders;
  add_folders(folder, folders);
  std::vector<int> threads;
  for (const std::string& one : folders) {
    const std::string list = read_file(one + "/cgroup.threads").value_or("");
    for (const std::string_view id : split(list)) threads.push_back(static_cast<int>(parse_decimal(id).value_or(0)));
  }
  return threads;
}

}  // namespace probeline
