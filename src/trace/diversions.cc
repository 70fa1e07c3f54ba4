#include "trace/diversions.h"

#include <fmt/format.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "image/host.h"
#include "image/symbols.h"

namespace probeline {
namespace {

bool is_switched_off(const std::string& path) { return trim(read_file(path).value_or("")) == "0"; }

}  // namespace

// tracefs marks such a function with a D: `vfs_read (2) R   D  tramp: ...`.
bool Diversions::has_bpf_trampoline(const std::string& function) const {
  if (!with_trampoline_) {
    with_trampoline_.emplace();
    const std::string listing = read_file(tracefs_mount_point() + "/enabled_functions").value_or("");
    for (const std::string_view line : split_lines(listing)) {
      const std::vector<std::string_view> words = split(line);
      if (std::ranges::count(words, "D") != 0) with_trampoline_->emplace(words.front());
    }
  }
  return with_trampoline_->contains(function);
}

void Diversions::look() {
  with_trampoline_.reset();
  if (is_switched_off("/sys/kernel/debug/kprobes/enabled"))
    switches_.insert("All kprobes are switched off in /sys/kernel/debug/kprobes/enabled, so none fires.");
  if (is_switched_off("/proc/sys/kernel/ftrace_enabled"))
    switches_.insert("The sysctl kernel.ftrace_enabled is 0, so a probe at a function's entry may not fire.");
  // Each patch has a folder for each image, and in that one for each function: `vmlinux/vfs_read,1`.
  for (const std::string& patch : list_directory("/sys/kernel/livepatch")) {
    for (const std::string& image : list_directory(patch)) {
      for (const std::string& function : list_directory(image)) {
        if (is_directory(function)) livepatches_.emplace(before_any(base_name(function), ","), base_name(patch));
      }
    }
  }
}

std::vector<std::string> Diversions::hiding(const std::set<std::string>& functions) const {
  std::vector<std::string> reasons;
  if (!functions.empty()) reasons.assign(switches_.begin(), switches_.end());
  for (const auto& [replaced, patch] : livepatches_) {
    const auto is_part = [&replaced = replaced](const std::string& symbol) {
      return symbol_stem(symbol) == symbol_stem(replaced);
    };
    if (std::ranges::any_of(functions, is_part))
      reasons.push_back(
          fmt::format("The livepatch {} replaces {}, so the code that has the probes does not run.", patch, replaced));
  }
  return reasons;
}

std::string Diversions::obstacle_to_following(const std::string& function) const {
  if (const std::vector<std::string> reasons = hiding({function}); !reasons.empty()) return reasons.front();
  if (!has_bpf_trampoline(function)) return "";
  return fmt::format(
      "Another tool has a BPF trampoline on {}. With an fexit program, that runs the function in a frame of its own, "
      "where its calls cannot be followed.",
      function);
}

}  // namespace probeline
