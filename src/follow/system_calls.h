// System calls by the names that strace gives them, their numbers, and the kernel's functions for them.
#pragma once

#include "code/flow_graph.h"
#include "resolve/open_image.h"

namespace probeline {

/// The kernel's function for a system call of 64-bit programs, or of 32-bit ones; nothing if there is none of that
/// name.
std::optional<LinkAddress> system_call_entry(const OpenImage& kernel, std::string_view name, bool is_compat = false);
/// The instructions of the function that dispatches system calls, if link-time optimization has inlined the entry in
/// it.
std::vector<Instruction> dispatcher_with_copy(OpenImage& kernel, const Position& entry, bool is_compat);
/// "Did you mean ...?", or nothing.
std::string similar_system_calls(const OpenImage& kernel, std::string_view name);

class SystemCallNumbers {
 public:
  explicit SystemCallNumbers(const Arch& arch);

  /// One that is newer than our tables is `syscall_NUMBER`.
  std::string name_of(std::int32_t number, bool is_compat) const;
  /// A name also stands for its 32-bit variants: `fcntl` for `fcntl64`, and `mmap` for `mmap2`.
  std::vector<std::int32_t> numbers_of(std::string_view name, bool is_compat) const;
  bool knows(std::string_view name) const {
    return !numbers_of(name, false).empty() || !numbers_of(name, true).empty();
  }

 private:
  std::map<std::int32_t, std::string_view> native_, compat_;
};

const SystemCallNumbers& host_system_calls();

}  // namespace probeline
