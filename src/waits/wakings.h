// What ended a sleep, by the stacks of the sleeper and its waker.
#pragma once

#include <functional>

#include "waits/schedule.h"

namespace probeline {

struct Waking {
  Wait::Kind kind = Wait::Kind::unknown;
  std::string remark;
  /// It is set if the waker let go of a lock that has one holder at a time. Sleeps on one lock have the same.
  std::optional<std::pair<std::uint64_t, std::uint64_t>> lock;
};

/// The name of the function that has a return address of the kernel, or nothing.
using FunctionNames = std::function<std::string_view(RuntimeAddress)>;

Waking waking_of(const Sleep& sleep, const FunctionNames& name_of);

/// Whether a call of futex() with these arguments waits for a lock: one with priority inheritance, or a mutex in the
/// state 2, "contended", which C libraries share.
bool waits_for_futex_lock(std::uint64_t operation, std::uint64_t expected);

}  // namespace probeline
