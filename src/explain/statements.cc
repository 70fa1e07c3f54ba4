#include "explain/statements.h"

#include "base/text.h"

namespace probeline {
namespace {

bool is_in_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return contains(text, part); });
}

bool is_how_to_wait(const CrashFrame& frame) {
  const Symbols& symbols = frame.code().image().symbols();
  const auto is_between = [&](std::string_view start, std::string_view end) {
    return Range{symbols.address_of(start).value_or(LinkAddress()), symbols.address_of(end).value_or(LinkAddress())}
        .holds(frame.site().address());
  };
  const Position& position = frame.site().position;
  const bool is_trampoline = position.symbol_name.starts_with("__SCT__");
  return is_trampoline || is_between("__sched_text_start", "__sched_text_end") ||
         is_between("__lock_text_start", "__lock_text_end") || position.symbol_name.starts_with("__switch_to") ||
         is_in_any(position.unit ? position.unit->path(position.file()) : "",
                   {"kernel/locking/", "kernel/sched/wait", "kernel/sched/completion"});
}

/// A CPU that is stuck may be caught anywhere, also in a lock that it gets at once, or as it lets go of one.
bool is_spinning(const CrashFrame& frame) {
  const std::string_view name = frame.site().position.symbol_name;
  return is_in_any(name, {"lock_slowpath", "osq_lock", "spin_on_owner", "optimistic_spin"}) &&
         !contains(name, "unlock");
}

}  // namespace

const CrashFrame* find_waiter(const CrashStack& stack) {
  const auto frames = std::span(stack.frames).first(stack.known);
  // Whatever a spinlock's slow path calls, such as a hypervisor's halt, is a way to wait too.
  const auto slow_path = std::ranges::find_if(frames, [](const CrashFrame& frame) {
    return contains(frame.site().position.symbol_name, "queued_spin_lock_slowpath");
  });
  const auto waiter =
      std::find_if_not(slow_path == frames.end() ? frames.begin() : slow_path, frames.end(), is_how_to_wait);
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
  const std::string& callee = waiter->decoded().callee;
  if (!is_in_any(callee, {"lock", "down", "wait_for_completion", "wait_on"})) return;
  std::vector<ValueName> names = waiter->code().names().names_of(
      waiter->instruction(), waiter->in_register(waiter->code().image().arch->argument_registers[0]));
  const std::vector<ExplainedFrame> all = waiter->explained();
  const std::vector<std::uint32_t> scopes = waiter->scopes();
  const std::uint32_t own = scopes.at(static_cast<std::size_t>(
      std::ranges::find(all, explanation.waits_at->frame, &ExplainedFrame::frame) - all.begin()));
  std::erase_if(names, [](const ValueName& name) { return name.whole.empty(); });
  std::stable_partition(names.begin(), names.end(),
                        [&](const ValueName& name) { return name.scope == own || name.scope == none; });
  if (!names.empty()) explanation.access = names.front().whole;
}

std::optional<ExplainedFrame> allocator_caller(const CrashStack& stack) {
  for (const CrashFrame& frame : std::span(stack.frames).first(stack.known)) {
    for (const ExplainedFrame& one : frame.explained()) {
      if (!is_in_any(one.frame.file, {"mm/kasan/", "mm/kfence/", "mm/slub.c", "mm/slab", "mm/util.c", "linux/slab.h",
                                      "linux/kasan.h", "linux/kfence.h", "kernel/stacktrace.c"}) &&
          !is_in_any(one.frame.function, {"kasan", "kmalloc", "kfree", "kmem_cache"}))
        return one;
    }
  }
  return std::nullopt;
}

}  // namespace probeline
