// The index on disk: files of flat arrays, mapped as they are. It is disposable. Whatever goes wrong with it, the
// caller builds the arrays again, so nothing here is an error unless the user asked for the index itself.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <type_traits>

#include "base/file.h"

namespace probeline {

/// Numbered arrays, each with a checksum of its own, so that reading one does not touch the rest.
class CacheFile {
 public:
  CacheFile(Buffer file, std::uint64_t key) : file_(std::move(file)), key_(key) {}

  /// Fills in the arrays of `tables`, from number `first` on. False if one is missing or damaged.
  template <class Tables>
  bool load(Tables& tables, std::size_t first = 0) const {
    bool whole = true;
    tables.each_array([&]<class T>(FlatArray<T>& array) {
      const std::optional<Bytes> bytes = whole ? checked_array(first++) : std::nullopt;
      whole = bytes.has_value();
      if (whole)
        array = FlatArray<T>({reinterpret_cast<const T*>(bytes->data()), bytes->size() / sizeof(T)}, file_.storage());
    });
    return whole;
  }

 private:
  std::optional<Bytes> checked_array(std::size_t number) const;

  Buffer file_;
  std::uint64_t key_;
};

/// Writes a CacheFile, from any number of threads. It has no name until `commit`, so nobody sees half of it.
class CacheWriter {
 public:
  CacheWriter(std::string path, std::uint64_t key, std::size_t array_count);

  template <class Tables>
  void store(Tables& tables, std::size_t first = 0) {
    std::vector<Bytes> arrays;
    tables.each_array([&]<class T>(FlatArray<T>& array) {
      static_assert(std::has_unique_object_representations_v<T>, "padding would write stray memory to the disk");
      arrays.emplace_back(reinterpret_cast<const std::uint8_t*>(array.begin()), array.size() * sizeof(T));
    });
    store_arrays(arrays, first);
  }

  Result<void> commit();

 private:
  struct Slot {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::uint64_t checksum = 0;
  };
  friend CacheFile;

  void store_arrays(const std::vector<Bytes>& arrays, std::size_t first);

  std::string path_;
  std::uint64_t key_;
  Result<Descriptor> file_;
  std::vector<Slot> slots_;
  std::atomic<std::uint64_t> size_;
  std::atomic<int> write_error_ = 0;
};

template <class Tables>
std::size_t array_count() {
  std::size_t count = 0;
  Tables().each_array([&](auto& /*array*/) { ++count; });
  return count;
}

/// The cached files of one image.
class Cache {
 public:
  /// One that keeps nothing.
  Cache() = default;
  /// `identity` changes whenever the files that the arrays come from do.
  Cache(std::string_view build_id, std::uint64_t identity);

  bool enabled() const { return !stem_.empty(); }
  std::string path(std::string_view kind) const { return fmt::format("{}.{}", stem_, kind); }
  std::optional<CacheFile> open(std::string_view kind) const;
  CacheWriter create(std::string_view kind, std::size_t arrays) const { return {path(kind), key_for(kind), arrays}; }

  template <class Tables>
  std::optional<Tables> load(std::string_view kind) const {
    Tables tables;
    if (const auto file = open(kind); file && file->load(tables)) return tables;
    return std::nullopt;
  }

  template <class Tables>
  void save(std::string_view kind, Tables& tables) const {
    if (!enabled()) return;
    CacheWriter writer = create(kind, array_count<Tables>());
    writer.store(tables);
    static_cast<void>(writer.commit());
  }

 private:
  std::uint64_t key_for(std::string_view kind) const;

  std::string stem_;
  std::uint64_t key_ = 0;
};

/// It is empty if the environment names none.
std::string cache_directory();
/// Puts a file that was opened with O_TMPFILE in its place.
Result<void> give_name(const Descriptor& file, const std::string& path);

/// Whether nobody but this user or root can have written a file or folder.
bool is_trusted(const struct stat& status);

/// The folder may have to be made yet. Under sudo, $HOME may be somebody else's: root must neither read
/// their files nor leave its own there.
bool is_our_place(std::string directory);

}  // namespace probeline
