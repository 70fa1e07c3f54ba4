#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/path.h"

namespace probeline {
namespace {

// Above any log or kallsyms; it keeps a mistaken /dev/zero from taking the machine's memory.
constexpr std::size_t largest_text_file = std::size_t{1} << 30;

template <class Iterator>
std::vector<std::string> list_with(const std::string& path) {
  std::vector<std::string> paths;
  std::error_code error;
  for (Iterator entry(path, std::filesystem::directory_options::skip_permission_denied, error);
       !error && entry != Iterator(); entry.increment(error)) {
    paths.push_back(entry->path().string());
  }
  sort_unique(paths);
  return paths;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Result<Descriptor> open_file(const std::string& path, int flags, mode_t mode) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) return fail_errno("open", path);
  return file;
}

Result<std::string> read_file(const std::string& path) { return read_to_end(TRY(open_file(path, O_RDONLY)), path); }

Result<std::string> read_to_end(const Descriptor& file, const std::string& path) {
  std::string contents;
  std::array<char, 65536> chunk;
  while (contents.size() <= largest_text_file) {
    const ssize_t size = read(file.get(), chunk.data(), chunk.size());
    if (size == 0) return contents;
    if (size > 0) contents.append(chunk.data(), static_cast<std::size_t>(size));
    if (size < 0 && errno != EINTR) return fail_errno("read", path);
  }
  return fail(EFBIG, "{} is larger than 1 GiB, the limit for a text file.", path);
}

Result<void> replace_file(const std::string& path, std::string_view contents) {
  std::string temporary = path + ".XXXXXX";
  const Descriptor file(mkostemp(temporary.data(), O_CLOEXEC));
  if (!file) return fail_errno("write", path);
  errno = ENOSPC;  // A short write sets none.
  if (write(file.get(), contents.data(), contents.size()) == std::ssize(contents) &&
      rename(temporary.c_str(), path.c_str()) == 0) {
    return {};
  }
  Failure failure = fail_errno("write", path);
  unlink(temporary.c_str());
  return failure;
}

Result<Descriptor> file_in_memory(std::string_view bytes, std::string_view origin) {
  Descriptor file(memfd_create("probeline", MFD_CLOEXEC));
  if (!file || write(file.get(), bytes.data(), bytes.size()) != std::ssize(bytes))
    return fail_errno("copy a part of", origin);
  return file;
}

Result<MappedFile> map_file(const std::string& path) {
  const Descriptor file = TRY(open_file(path, O_RDONLY | O_NONBLOCK));  // Opening a FIFO would wait.
  MappedFile mapped{};
  if (fstat(file.get(), &mapped.status) != 0) return fail_errno("read", path);
  if (!S_ISREG(mapped.status.st_mode)) return fail(ErrorKind::invalid, "{} is not a regular file.", path);
  const auto size = static_cast<std::size_t>(mapped.status.st_size);
  if (size == 0) return mapped;
  void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) return fail_errno("map", path);
  mapped.bytes = Buffer({static_cast<const std::uint8_t*>(start), size},
                        std::shared_ptr<void>(start, [size](void* mapping) { munmap(mapping, size); }));
  return mapped;
}

std::optional<struct stat> file_status(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return status;
}

bool is_absent(const std::string& path) { return !file_status(path) && (errno == ENOENT || errno == ENOTDIR); }

bool is_regular_file(const std::string& path) {
  const auto status = file_status(path);
  return status && S_ISREG(status->st_mode);
}

bool is_directory(const std::string& path) {
  const auto status = file_status(path);
  return status && S_ISDIR(status->st_mode);
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code error;
  return std::filesystem::equivalent(a, b, error);
}

std::string real_path(const std::string& path) {
  std::error_code error;
  const auto real = std::filesystem::canonical(path, error);
  return error ? path : real.string();
}

std::string link_target(const std::string& path) {
  std::error_code error;
  return std::filesystem::read_symlink(path, error).string();
}

Result<void> make_private_directories(const std::string& path) {
  if (is_directory(path)) return {};
  if (const std::string parent = directory_of(path); parent != path) TRY(make_private_directories(parent));
  if (mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) return fail_errno("create", path);
  return {};
}

std::vector<std::string> list_directory(const std::string& path) {
  return list_with<std::filesystem::directory_iterator>(path);
}

std::vector<std::string> list_tree(const std::string& path) {
  return list_with<std::filesystem::recursive_directory_iterator>(path);
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace probeline
