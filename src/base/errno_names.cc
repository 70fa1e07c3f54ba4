#include "base/errno_names.h"

#include <array>
#include <cerrno>
#include <cstring>

#include "base/text.h"

namespace probeline {
namespace {

constexpr int first_internal = 512;
constexpr auto internal_names = std::to_array<std::string_view>(
    {"ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND", "ENOIOCTLCMD", "ERESTART_RESTARTBLOCK", "EPROBE_DEFER",
     "EOPENSTALE", "ENOPARAM", "", "EBADHANDLE", "ENOTSYNC", "EBADCOOKIE", "ENOTSUPP", "ETOOSMALL", "ESERVERFAULT",
     "EBADTYPE", "EJUKEBOX", "EIOCBQUEUED"});
constexpr int past_last = first_internal + internal_names.size();

}  // namespace

std::string_view errno_name(int code) {
  if (code >= first_internal && code < past_last)
    return internal_names[static_cast<std::size_t>(code - first_internal)];
  const char* name = code > 0 ? strerrorname_np(code) : nullptr;
  return name == nullptr ? "" : name;
}

std::optional<int> errno_by_name(std::string_view name) {
  const std::string wanted = to_lower(name);
  if (wanted == "ewouldblock" || wanted == "enotsup") return wanted == "enotsup" ? EOPNOTSUPP : EAGAIN;
  for (int code = 1; code < past_last && wanted.starts_with('e'); ++code) {
    if (to_lower(errno_name(code)) == wanted) return code;
  }
  return std::nullopt;
}

}  // namespace probeline
