#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/flat_array.h"
#include "base/result.h"

namespace probeline {

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// This lets a std::unique_ptr own a C library's handle.
template <auto release>
struct ReleaseWith {
  template <class Handle>
  void operator()(Handle* handle) const {
    release(handle);
  }
};

Result<Descriptor> open_file(const std::string& path, int flags, mode_t mode = 0644);
/// Reads to the end, so it works on /proc and pipes too.
Result<std::string> read_file(const std::string& path);
Result<std::string> read_to_end(const Descriptor& file, const std::string& path);
/// Replaces a file so that readers see all of the old one or all of the new.
Result<void> replace_file(const std::string& path, std::string_view contents);
/// Some libraries read only from files. `origin` is what an error calls the place that the bytes come from.
Result<Descriptor> file_in_memory(std::string_view bytes, std::string_view origin);

struct MappedFile {
  Buffer bytes;
  struct stat status;
};
Result<MappedFile> map_file(const std::string& path);

/// Whether it is known not to be there. A file in a folder that may not be searched is neither there nor absent.
bool is_absent(const std::string& path);
std::optional<struct stat> file_status(const std::string& path);
bool is_regular_file(const std::string& path);
bool is_directory(const std::string& path);
bool is_same_file(const std::string& a, const std::string& b);
/// Absolute and without links; as given if it does not exist.
std::string real_path(const std::string& path);
/// Empty if it is no symbolic link.
std::string link_target(const std::string& path);
/// It works like `mkdir -p`, and gives only this user access.
Result<void> make_private_directories(const std::string& path);
/// The paths of a folder's entries, sorted; none if it cannot be read.
std::vector<std::string> list_directory(const std::string& path);
/// The paths of the files anywhere below a folder, sorted. Links to folders are not followed.
std::vector<std::string> list_tree(const std::string& path);

/// Empty if unset.
std::string environment(const char* name);

}  // namespace probeline
