#include "image/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "base/cache.h"
#include "base/hash_index.h"
#include "base/path.h"
#include "base/text.h"

namespace probeline {
namespace {

constexpr std::uint64_t default_store_mib = 4096;

std::string store_directory() { return cache_directory().empty() ? "" : cache_directory() + "/kernels"; }

/// A folder that was used in the last hour may be in use still.
void drop_old_folders() {
  constexpr std::time_t in_use_seconds = 3600;
  const std::uint64_t limit = parse_decimal(environment("PROBELINE_KERNELS_MIB")).value_or(default_store_mib) << 20;
  std::vector<std::tuple<std::time_t, std::uint64_t, std::string>> folders;
  std::uint64_t total = 0;
  for (const std::string& folder : list_directory(store_directory())) {
    std::uint64_t size = 0;
    for (const std::string& path : list_tree(folder)) {
      if (const auto status = file_status(path)) size += 512 * static_cast<std::uint64_t>(status->st_blocks);
    }
    if (const auto status = file_status(folder)) folders.emplace_back(status->st_mtime, size, folder);
    total += size;
  }
  std::ranges::sort(folders);
  for (const auto& [used, size, folder] : folders) {
    if (total <= limit || used > std::time(nullptr) - in_use_seconds) return;
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
    total -= size;
  }
}

}  // namespace

StoreFolder::StoreFolder(std::string_view name)
    : path_(store_directory().empty() ? "" : join_path(store_directory(), name)) {}

Result<StoreFolder> StoreFolder::for_file(const std::string& path) {
  const struct stat status = TRY(map_file(path)).status;
  const std::string identity = fmt::format("{} {} {} {}.{}", status.st_dev, status.st_ino, status.st_size,
                                           status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
  return StoreFolder(fmt::format("file_{:016x}", hash_bytes(as_bytes(identity), 0)));
}

std::vector<StoreFolder> StoreFolder::starting_with(std::string_view prefix) {
  std::vector<StoreFolder> folders;
  for (const std::string& path : list_directory(store_directory())) {
    if (base_name(path).starts_with(prefix)) folders.emplace_back(base_name(path));
  }
  return folders;
}

std::string StoreFolder::find(std::string_view name) const {
  std::string path = join_path(path_, name);
  const auto status = path_.empty() ? std::nullopt : file_status(path);
  if (!status || !is_trusted(*status) || !is_our_place(path_)) return "";
  utimensat(AT_FDCWD, path_.c_str(), nullptr, AT_SYMLINK_NOFOLLOW);
  return path;
}

Result<Descriptor> StoreFolder::lock() const {
  if (path_.empty()) return fail(ErrorKind::not_found, "There is no cache to unpack into. Set HOME or XDG_CACHE_HOME.");
  if (!is_our_place(path_))
    return fail(ErrorKind::forbidden, "Nothing is kept in {}: another user can write there.", path_);
  TRY(make_private_directories(path_));
  Descriptor folder = TRY(open_file(path_, O_RDONLY | O_DIRECTORY));
  if (flock(folder.get(), LOCK_EX) != 0) return fail_errno("lock", path_);
  return folder;
}

Result<std::string> StoreFolder::add(std::string_view name,
                                     const std::function<Result<void>(const Writer&, const Descriptor&)>& fill) const {
  std::string path = join_path(path_, name);
  const Descriptor file = TRY(open_file(path_, O_TMPFILE | O_RDWR, 0600));
  const Writer append = [&](Bytes bytes) -> Result<void> {
    errno = ENOSPC;  // A short write sets none.
    if (write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) return fail_errno("write", path);
    return {};
  };
  TRY(fill(append, file));
  // After a crash, a file that has its name has to have its bytes.
  if (fdatasync(file.get()) != 0) return fail_errno("write", path);
  TRY(give_name(file, path));
  drop_old_folders();
  return path;
}

}  // namespace probeline
