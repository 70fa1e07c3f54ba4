// A file is a table of slots (offset, size, checksum), then the arrays. Each checksum is seeded with the format, the
// image's identity and the slot's number, so a file of another version or image simply fails to check.
#include "base/cache.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <tuple>

#include "base/cursor.h"
#include "base/hash_index.h"
#include "base/path.h"
#include "base/text.h"

namespace probeline {
namespace {

// The Makefile derives it from the sources that fill the arrays, so nobody can forget to raise it.
constexpr std::uint64_t format_version = PROBELINE_INDEX_FORMAT;
constexpr std::uint64_t alignment = 8;
constexpr std::uint64_t default_limit_mib = 2048;
constexpr std::string_view file_prefix = "index-";

Result<Descriptor> create_unnamed(const std::string& directory) {
  if (!is_our_place(directory))
    return fail(ErrorKind::forbidden, "The index is not kept in {}: another user can write there.", directory);
  TRY(make_private_directories(directory));
  return open_file(directory, O_TMPFILE | O_WRONLY, 0600);
}

void drop_least_recently_used(const std::string& directory, const std::string& kept) {
  const std::uint64_t limit = parse_decimal(environment("PROBELINE_CACHE_MIB")).value_or(default_limit_mib) << 20;
  std::vector<std::tuple<std::time_t, long, std::uint64_t, std::string>> files;
  std::uint64_t total = 0;
  for (const std::string& path : list_directory(directory)) {
    const auto status = file_status(path);
    if (!status || !base_name(path).starts_with(file_prefix)) continue;
    const auto size = static_cast<std::uint64_t>(status->st_size);
    total += size;
    // The other files of the image in use stay too, or they would push each other out in turn.
    if (!path.starts_with(kept)) files.emplace_back(status->st_mtim.tv_sec, status->st_mtim.tv_nsec, size, path);
  }
  sort_unique(files);
  for (const auto& [seconds, nanoseconds, size, path] : files) {
    if (total > limit && unlink(path.c_str()) == 0) total -= size;
  }
}

}  // namespace

std::string cache_directory() {
  if (const std::string base = environment("XDG_CACHE_HOME"); base.starts_with('/')) return base + "/probeline";
  const std::string home = environment("HOME");
  return home.empty() ? "" : home + "/.cache/probeline";
}

Result<void> give_name(const Descriptor& file, const std::string& path) {
  unlink(path.c_str());
  const std::string unnamed = fmt::format("/proc/self/fd/{}", file.get());
  // If another process has linked its file in between, that one is as good.
  if (linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) != 0 && errno != EEXIST)
    return fail_errno("write", path);
  return {};
}

bool is_trusted(const struct stat& status) {
  return (status.st_uid == geteuid() || status.st_uid == 0) && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool is_our_place(std::string directory) {
  while (!file_status(directory) && directory != directory_of(directory)) directory = directory_of(directory);
  const auto status = file_status(directory);
  return status && (is_trusted(*status) || (status->st_mode & S_ISVTX) != 0);
}

std::optional<Bytes> CacheFile::checked_array(std::size_t number) const {
  Cursor table(file_.all(), number * sizeof(CacheWriter::Slot));
  const std::uint64_t offset = table.u64();
  const Bytes bytes = file_.slice(offset, table.u64());
  if (offset % alignment != 0 || table.u64() != hash_bytes(bytes, key_ + number)) return std::nullopt;
  return bytes;
}

CacheWriter::CacheWriter(std::string path, std::uint64_t key, std::size_t array_count)
    : path_(std::move(path)),
      key_(key),
      file_(create_unnamed(directory_of(path_))),
      slots_(array_count),
      size_(array_count * sizeof(Slot)) {}

void CacheWriter::store_arrays(const std::vector<Bytes>& arrays, std::size_t first) {
  if (!file_) return;
  static constexpr std::array<std::uint8_t, alignment> zeros{};
  std::vector<iovec> parts;
  std::uint64_t total = 0;
  for (std::size_t number = first; const Bytes array : arrays) {
    slots_[number] = {total, array.size(), hash_bytes(array, key_ + number)};
    ++number;
    for (const Bytes part : {array, Bytes(zeros).first(-array.size() % alignment)}) {
      parts.push_back({const_cast<std::uint8_t*>(part.data()), part.size()});
      total += part.size();
    }
  }
  const std::uint64_t start = size_.fetch_add(total);
  for (Slot& slot : std::span(slots_).subspan(first, arrays.size())) slot.offset += start;
  const ssize_t written =
      pwritev(file_->get(), parts.data(), static_cast<int>(parts.size()), static_cast<off_t>(start));
  if (written != static_cast<ssize_t>(total)) write_error_ = written < 0 ? errno : ENOSPC;
}

Result<void> CacheWriter::commit() {
  if (!file_) return fail(file_.error());
  errno = write_error_;
  if (errno != 0 || pwrite(file_->get(), slots_.data(), slots_.size() * sizeof(Slot), 0) < 0) {
    return fail_errno("write", path_);
  }
  TRY(give_name(*file_, path_));
  drop_least_recently_used(directory_of(path_), path_.substr(0, path_.rfind('.')));
  return {};
}

Cache::Cache(std::string_view build_id, std::uint64_t identity)
    : key_(hash_bytes(as_bytes(build_id), identity + format_version)) {
  if (const std::string directory = cache_directory(); !directory.empty()) {
    stem_ = fmt::format("{}/{}{}-{:016x}", directory, file_prefix, build_id.substr(0, 40), key_);
  }
}

std::uint64_t Cache::key_for(std::string_view kind) const { return hash_bytes(as_bytes(kind), key_); }

std::optional<CacheFile> Cache::open(std::string_view kind) const {
  if (!enabled() || !is_our_place(directory_of(stem_))) return std::nullopt;
  const auto file = map_file(path(kind));
  if (!file || !is_trusted(file->status)) return std::nullopt;
  utimensat(AT_FDCWD, path(kind).c_str(), nullptr, AT_SYMLINK_NOFOLLOW);  // Marks it as recently used.
  return CacheFile(file->bytes, key_for(kind));
}

}  // namespace probeline
