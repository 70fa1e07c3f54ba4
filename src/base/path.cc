#include "base/path.h"

#include <vector>

#include "base/text.h"

namespace probeline {

std::string directory_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, slash == 0 ? 1 : slash));
}

// Not std::filesystem's lexically_normal, which takes a microsecond; a kernel has 600,000 file table entries.
std::string normal_path(std::string_view path) {
  if (!contains(path, "./") && !contains(path, "//") && !path.ends_with('.') && !path.ends_with('/')) {
    return std::string(path);
  }
  std::vector<std::string> kept;
  for (const std::string_view component : split(path, "/")) {
    if (component == ".." && !kept.empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (component != ".") {
      kept.emplace_back(component);
    }
  }
  return (path.starts_with('/') ? "/" : "") + join(kept, "/");
}

std::string join_path(std::string_view directory, std::string_view path) {
  if (directory.empty() || path.starts_with('/')) return std::string(path);
  std::string joined;
  joined.reserve(directory.size() + 1 + path.size());
  return std::move(joined.append(directory).append(directory.ends_with('/') ? "" : "/").append(path));
}

bool ends_with_components(std::string_view path, std::string_view tail) {
  if (tail.empty() || !path.ends_with(tail)) return false;
  return path.size() == tail.size() || path[path.size() - tail.size() - 1] == '/';
}

}  // namespace probeline
