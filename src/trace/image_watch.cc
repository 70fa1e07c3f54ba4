#include "trace/image_watch.h"

#include <fcntl.h>

namespace probeline {
namespace {

/// Each load of a module makes its folder anew. 0 if it is not loaded.
ino_t load_of(const std::string& module) {
  const auto status = file_status("/sys/module/" + module + "/initstate");
  return status ? status->st_ino : 0;
}

auto version_of(const struct stat& status) {
  return std::tuple(status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

}  // namespace

void ImageWatch::add(const bpf::Hook& hook) {
  if (!hook.module.empty()) modules_.try_emplace(hook.module, load_of(hook.module));
  if (!hook.is_user || files_.contains(hook.name)) return;
  File file{open_file(hook.name, O_PATH).value_or(Descriptor())};
  if (fstat(file.original.get(), &file.status) == 0) files_.emplace(hook.name, std::move(file));
}

std::vector<ImageWatch::Change> ImageWatch::changes(bool is_one_process) {
  std::vector<Change> found;
  std::erase_if(modules_, [&](const auto& module) {
    if (load_of(module.first) == module.second) return false;
    found.push_back(
        {compose("The module {} was unloaded. If it is loaded again, its hits may be missed.", module.first)});
    return true;
  });
  for (auto entry = files_.begin(); entry != files_.end();) {
    auto& [path, file] = *entry;
    struct stat now {};
    if (fstat(file.original.get(), &now) == 0 && version_of(now) != version_of(file.status)) {
      found.push_back({compose("{} was written to, so its probes were removed. Later hits are missed.", path), path});
      entry = files_.erase(entry);
      continue;
    }
    const auto at_path = file_status(path);
    const bool is_other = at_path && (at_path->st_ino != now.st_ino || at_path->st_dev != now.st_dev);
    if (is_other && !is_one_process && !std::exchange(file.was_replaced, true))
      found.push_back({compose("{} was replaced. Processes that load the new file have no probes.", path)});
    ++entry;
  }
  return found;
}

}  // namespace probeline
