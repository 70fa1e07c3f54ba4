// What was downloaded or unpacked, beside the index: a folder for each package or tarball. A file there gets its name
// only when it is whole, and the folders that were used longest ago go once there is too much.
#pragma once

#include <functional>

#include "base/file.h"

namespace probeline {

class StoreFolder {
 public:
  /// The name has to be a plain word. Nothing is made yet.
  explicit StoreFolder(std::string_view name);
  /// The one for a file of the user's, until that file changes.
  static Result<StoreFolder> for_file(const std::string& path);
  static std::vector<StoreFolder> starting_with(std::string_view prefix);

  const std::string& path() const { return path_; }
  /// The path of a file in it, which is marked as used. It is empty if there is none that we can trust.
  std::string find(std::string_view name) const;

  /// Makes the folder, and waits for any other process that is filling it.
  Result<Descriptor> lock() const;
  using Writer = std::function<Result<void>(Bytes)>;
  /// `fill` gets the file too, to read what it has written.
  Result<std::string> add(std::string_view name,
                          const std::function<Result<void>(const Writer&, const Descriptor&)>& fill) const;

 private:
  std::string path_;  ///< It is empty if there is no cache.
};

}  // namespace probeline
