// A thread's registers and a copy of its stack, taken at one instant. Everything else happens after it has resumed.
#pragma once

#include <optional>

#include "arch/arch.h"
#include "base/flat_array.h"
#include "base/result.h"
#include "probeline/address.h"

namespace probeline {

/// A leaf function may keep its variables this far below the stack pointer.
inline constexpr std::uint64_t red_zone = 128;

struct Snapshot {
  SavedRegisters registers{};
  bool has_all_registers = true;  ///< If not, it has only the stack and instruction pointers.
  bool is_cut_short = false;      ///< The stack goes on after `memory`.
  RuntimeAddress start;           ///< `memory` starts here.
  Buffer memory;

  std::uint64_t stack_pointer() const;
  std::uint64_t instruction_pointer() const;
};

/// The stack pointer of a thread that is blocked in the kernel; nothing if it is running.
std::optional<std::uint64_t> blocked_stack_pointer(int pid, int tid);

Result<Snapshot> take_snapshot(int pid, int tid);

/// Gives how much could be read. It neither allocates nor locks.
std::size_t read_process_memory(int pid, RuntimeAddress address, std::span<std::uint8_t> into);

}  // namespace probeline
