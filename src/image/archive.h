// Tarballs and packages, through libarchive. No name in one ever becomes a path to write to, and no link is followed.
#pragma once

#include <functional>

#include "base/file.h"
#include "probeline/session.h"

namespace probeline {

struct ArchivedFile {
  std::string path;  ///< It has no `./` at its start.
  /// Hands the contents to a function, part by part.
  std::function<Result<void>(const std::function<Result<void>(Bytes)>&)> read;
};

/// Whether a file starts as a .deb or an .rpm does.
bool is_package(const std::string& path);

/// Visits the regular files until `visit` gives false. The data of a .deb, and a kernel's tarball in a package, are
/// read as if they were unpacked.
Result<void> read_archive(const std::string& path, const Options& options,
                          const std::function<Result<bool>(const ArchivedFile&)>& visit);

}  // namespace probeline
