// Paths as text; nothing here looks at the disk.
#pragma once

#include <string>
#include <string_view>

namespace probeline {

constexpr std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// "." for a bare name.
std::string directory_of(std::string_view path);

/// Without `.`, doubled slashes, and each `..` that has a folder before it.
std::string normal_path(std::string_view path);

/// `path` if it is absolute, else `directory/path`.
std::string join_path(std::string_view directory, std::string_view path);

/// Whether `tail` is whole components at the end of `path`: `core.c` ends `sched/core.c`, but not `score.c`.
bool ends_with_components(std::string_view path, std::string_view tail);

}  // namespace probeline
