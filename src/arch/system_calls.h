// How programs ask the kernel for system calls on one processor: by which numbers, and with which registers.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string_view>

namespace probeline {

/// The interface of either 64-bit programs, which is the native one, or 32-bit ones.
struct SystemCallAbi {
  std::string_view names;
  std::string_view entry_prefix;                   ///< It comes before `sys_` in the names of the kernel's functions.
  std::array<std::uint16_t, 6> saved_arguments{};  ///< Where pt_regs has them.
};

/// A 32-bit call whose first argument picks another. That one gets the number `first_operation` plus the argument.
struct Multiplexer {
  std::int32_t number;
  std::int32_t first_operation;
};

/// A bit in `thread_info`, which `task_struct` starts with. These have stayed in place since Linux 5.11.
struct ThreadFlag {
  std::uint16_t offset;
  std::uint8_t bit;
};

struct SystemCallRules {
  SystemCallAbi native, compat;
  std::span<const Multiplexer> multiplexers;
  /// strace's name and the kernel's, for the calls where only this processor has another.
  std::span<const std::pair<std::string_view, std::string_view>> renamed;
  std::uint16_t saved_number = 0;        ///< Where pt_regs has it. It is -1 once a signal's handler has returned.
  std::int32_t ignored_number_bits = 0;  ///< The x32 interface sets one on the native numbers.
  ThreadFlag is_compat;                  ///< It is also set when a 64-bit program uses the 32-bit interface.
  ThreadFlag has_seccomp;
};

extern const SystemCallRules x86_64_system_calls;
extern const SystemCallRules arm64_system_calls;
/// Since Linux 5.1, a new call has the same number in every interface.
extern const std::string_view shared_system_call_names;

/// By their numbers, as strace names them.
std::map<std::int32_t, std::string_view> system_call_names(const SystemCallAbi& abi);

}  // namespace probeline
