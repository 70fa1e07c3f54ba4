#pragma once

#include <string>

#include "image/image.h"
#include "image/process.h"

namespace probeline {

/// The canonical path of a program or library, given as a path, a command in $PATH, or a name such as `libc`.
/// With a `pid`, as that process sees the file system.
Result<std::string> find_program(const std::string& name, int pid, const Options& options);

Result<Image> load_program(const std::string& path, int pid, Download download, const Options& options);
Result<Image> load_mapped_program(int pid, const Mapping& mapping, Download download, const Options& options);

/// Whether a file is what somebody means by `libc`, `libc.so.6`, or its whole path.
bool is_called(std::string_view path, std::string_view name);

}  // namespace probeline
