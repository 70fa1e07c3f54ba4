// A place that has source files: a folder, or a tarball or package.
//
// An archive is read once, into a pack in the store. That has zstd frames of one or more files, then a sorted line for
// each file, and in its last 8 bytes the offset of those lines. A line has the path, the offset and size of the frame,
// and those of the file in it, with tabs between them.
#pragma once

#include "image/store.h"
#include "probeline/session.h"

namespace probeline {

class SourceTree {
 public:
  /// It takes a folder or an archive.
  static Result<SourceTree> open(const std::string& path, const Options& options);
  /// `archive` gives a path, and is asked only if the folder has no pack yet. `name` is for messages.
  static Result<SourceTree> in_store(const StoreFolder& folder, std::string name,
                                     const std::function<Result<std::string>()>& archive, const Options& options);
  static bool is_in(const StoreFolder& folder);

  /// What to call one of its files.
  std::string path_of(std::string_view file) const;
  bool has(std::string_view file) const;
  Result<std::string> read(std::string_view file) const;
  /// That of a kernel's Makefile, such as `6.12.122`; else empty.
  const std::string& kernel_version() const;

 private:
  struct Place {
    Bytes frame;
    std::uint64_t offset = 0, size = 0;
  };
  std::optional<Place> packed(std::string_view file) const;

  std::string path_;
  Buffer pack_;
  mutable std::optional<std::string> kernel_version_;
};

}  // namespace probeline
