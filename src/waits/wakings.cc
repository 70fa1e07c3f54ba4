#include "waits/wakings.h"

#include <linux/futex.h>

#include "base/text.h"
#include "causes/event_notes.h"

namespace probeline {
namespace {

using Names = std::vector<std::string_view>;

bool has_any(std::span<const std::string_view> names, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(names, [&](std::string_view name) { return contains_one_of(name, parts); });
}

/// The frames are those inside the interrupt. One interrupt's exit runs the soft interrupts of any other.
Waking by_interrupt(std::span<const std::string_view> names) {
  if (has_any(names, {"net_rx_action"})) return {Wait::Kind::network};
  if (has_any(names, {"blk_", "bio_endio"})) return {Wait::Kind::block_io};
  if (has_any(names, {"hrtimer_", "call_timer_fn", "run_timer", "process_timeout"})) return {Wait::Kind::timer};
  return {Wait::Kind::interrupt,
          names.empty() || names.back().empty() ? "" : fmt::format("Its handler is {}.", names.back())};
}

Waking by_task(const Sleep& sleep, const Names& sleeper, const Names& waker) {
  constexpr std::uint64_t reads = 2, writes = 4, real_time = 8, per_cpu = 16, mutex = 32;  // LCB_F_READ and so on
  Waking waking{Wait::Kind::task};
  const auto first = std::ranges::find_if(sleeper, [](std::string_view name) { return !contains(name, "rt_mutex"); });
  const std::string_view place = first == sleeper.end() ? "" : *first;
  if (sleep.lock != 0) {
    const bool is_rwsem = (sleep.lock_flags & (reads | writes)) != 0 && (sleep.lock_flags & per_cpu) == 0;
    // A task that has only come to wait for an rwsem can wake those before it.
    const bool was_writer = has_any(waker, {"up_write", "downgrade_write"});
    if (is_rwsem ? was_writer : (sleep.lock_flags & (real_time | mutex)) != 0) waking.lock = {sleep.lock, 0};
    if (is_rwsem && has_any(waker, {"up_read"}))
      waking.remark = "It was the last of the readers. The kernel does not know who the others were.";
  } else if (contains(place, "futex") && waits_for_futex_lock(sleep.arguments[1], sleep.arguments[2])) {
    // One that processes share has another address in each, so a queue for it cannot be told.
    if ((sleep.arguments[1] & FUTEX_PRIVATE_FLAG) != 0) waking.lock = {sleep.arguments[0], sleep.memory};
  } else if (contains(place, "futex")) {
    waking.remark = "This futex has no owner, so that is only who woke it.";
  } else if (contains_one_of(place, {"lock_inode_wait", "sys_flock"}) && has_any(sleeper, {"sys_flock"})) {
    // A record lock is left out, since two waits for one file may be for different bytes.
    waking.lock = {sleep.inode, 0};
  }
  return waking;
}

}  // namespace

bool waits_for_futex_lock(std::uint64_t operation, std::uint64_t expected) {
  constexpr int lock_with_clock = 13;  // FUTEX_LOCK_PI2, which older headers lack.
  const int command = static_cast<int>(operation) & FUTEX_CMD_MASK;
  return command == FUTEX_LOCK_PI || command == lock_with_clock ||
         (command == FUTEX_WAIT && static_cast<std::uint32_t>(expected) == 2);
}

Waking waking_of(const Sleep& sleep, const FunctionNames& name_of) {
  Names sleeper, waker;
  std::ranges::transform(sleep.stack, std::back_inserter(sleeper), name_of);
  std::ranges::transform(sleep.waker_stack, std::back_inserter(waker), name_of);
  if (has_any(waker, {"signal_wake_up", "complete_signal", "prepare_signal", "zap_other_threads"}))
    return {Wait::Kind::signal};
  const auto entry = std::ranges::find_if(waker, enters_interrupt);
  if (entry != waker.end()) return by_interrupt({waker.begin(), entry});
  // Only a stack that goes down to the task's own start shows that no interrupt is on it.
  const bool is_whole =
      has_any(waker, {"entry_SYS", "do_syscall", "ret_from_fork", "kthread", "asm_exc_", "el0", "do_exit"});
  if (!is_whole || sleep.waker.key == 0)
    return {Wait::Kind::unknown, "It slept, and the stack of what woke it is cut short."};
  return by_task(sleep, sleeper, waker);
}

}  // namespace probeline
