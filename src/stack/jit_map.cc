#include "stack/jit_map.h"

#include "base/file.h"
#include "base/text.h"

namespace probeline {
namespace {

/// A process in a container names the file by the id that it knows.
std::string own_id_of(int pid) {
  const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
  for (const std::string_view line : split_lines(status)) {
    if (line.starts_with("NSpid:")) return std::string(split(line).back());
  }
  return std::to_string(pid);
}

}  // namespace

JitMap::JitMap(int pid)
    : path_(fmt::format("/proc/{}/root/tmp/perf-{}.map", pid, own_id_of(pid))),
      fallback_path_(fmt::format("/tmp/perf-{}.map", pid)) {}

void JitMap::add(std::string_view line) {
  const auto words = split(line);
  const auto start = words.size() > 2 ? parse_hex(words[0]) : std::nullopt;
  const auto size = start ? parse_hex(words[1]) : std::nullopt;
  if (!size || *start + *size <= *start) return;
  // New code takes the place of what was there.
  const RuntimeAddress end{*start + *size};
  auto first = by_start_.lower_bound({*start});
  if (first != by_start_.begin() && std::prev(first)->second.first.value > *start) --first;
  by_start_.erase(first, by_start_.lower_bound(end));
  by_start_[{*start}] = {end, std::string(trim(line.substr(static_cast<std::size_t>(words[2].data() - line.data()))))};
}

std::string JitMap::name_at(RuntimeAddress address) {
  const std::string& path = is_regular_file(path_) ? path_ : fallback_path_;  // The process may be gone.
  if (const auto status = file_status(path);
      status && S_ISREG(status->st_mode) && static_cast<std::size_t>(status->st_size) != size_) {
    const std::string text = read_file(path).value_or("");
    size_ = text.size();
    by_start_.clear();
    for (const std::string_view line : split_lines(text)) add(line);
  }
  const auto above = by_start_.upper_bound(address);
  return above != by_start_.begin() && address < std::prev(above)->second.first ? std::prev(above)->second.second : "";
}

}  // namespace probeline
