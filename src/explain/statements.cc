#include "explain/statements.h"

#include "base/text.h"
#include "statements/wait_sites.h"

namespace probeline {
namespace {

/// A CPU that is stuck may be caught anywhere, also in a lock that it gets at once, or as it lets go of one.
bool is_spinning(const CrashFrame& frame) {
  const std::string_view name = frame.site().position.symbol_name;
  return contains_one_of(name, {"lock_slowpath", "osq_lock", "spin_on_owner", "optimistic_spin"}) &&
         !contains(name, "unlock");
}

}  // namespace

const CrashFrame* find_waiter(const CrashStack& stack) {
  const auto frames = std::span(stack.frames).first(stack.known);
  // Whatever a spinlock's slow path calls, such as a hypervisor's halt, is a way to wait too.
  const auto slow_path = std::ranges::find_if(frames, [](const CrashFrame& frame) {
    return contains(frame.site().position.symbol_name, "queued_spin_lock_slowpath");
  });
  const auto waiter = std::find_if_not(
      slow_path == frames.end() ? frames.begin() : slow_path, frames.end(),
      [](const CrashFrame& frame) { return is_how_to_wait(frame.code().image(), frame.site().position); });
  return waiter == frames.end() ? nullptr : &*waiter;
}

ExplainedFrame own_line_of(const CrashFrame& frame) {
  const std::vector<ExplainedFrame> all = frame.explained();
  return *std::ranges::find(all, all.back().frame.file, [](const ExplainedFrame& one) { return one.frame.file; });
}

void find_wait(const CrashStack& stack, Explanation& explanation) {
  const CrashFrame* waiter = find_waiter(stack);
  if (waiter == nullptr)
    return void(explanation.caveats.emplace_back("The frame that waits is missing, or in no image that is at hand."));
  explanation.waits_at = own_line_of(*waiter);
  const std::span<const CrashFrame> inside(stack.frames.data(), waiter);
  const bool waits =
      explanation.kind == Explanation::Kind::lockup ? std::ranges::any_of(inside, is_spinning) : !inside.empty();
  if (!waits || waiter->instruction() == none) return;
  explanation.operation = Explanation::Operation::wait;
  const std::vector<ExplainedFrame> all = waiter->explained();
  const std::vector<std::uint32_t> scopes = waiter->scopes();
  const std::uint32_t own = scopes.at(static_cast<std::size_t>(
      std::ranges::find(all, explanation.waits_at->frame, &ExplainedFrame::frame) - all.begin()));
  explanation.access = object_of_wait(waiter->code(), waiter->instruction(), own);
}

std::optional<ExplainedFrame> allocator_caller(const CrashStack& stack) {
  for (const CrashFrame& frame : std::span(stack.frames).first(stack.known)) {
    for (const ExplainedFrame& one : frame.explained()) {
      if (!contains_one_of(one.frame.file,
                           {"mm/kasan/", "mm/kfence/", "mm/slub.c", "mm/slab", "mm/util.c", "linux/slab.h",
                            "linux/kasan.h", "linux/kfence.h", "kernel/stacktrace.c"}) &&
          !contains_one_of(one.frame.function, {"kasan", "kmalloc", "kfree", "kmem_cache"}))
        return one;
    }
  }
  return std::nullopt;
}

}  // namespace probeline
