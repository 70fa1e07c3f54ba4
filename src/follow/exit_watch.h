// Sees the calls of one function end, without touching a program's stack. A return probe swaps the return address,
// which kills a program that then throws an exception, switches contexts or moves a goroutine's stack.
//
// So the probes go on return instructions: the function's own, and those of the functions that it tail-calls. Where a
// tail call leads out of sight or a return takes no probe, as arm64's `retaa`, they go after the calls instead: first
// those that the image shows, then each one that a call is seen to come from.
#pragma once

#include <set>

#include "follow/call_table.h"

namespace probeline {

struct ExitPlan {
  std::string function;
  CallKey::Owner owner = CallKey::Owner::task;
  std::vector<Exit> exits;
  bool is_complete = true;                ///< If it is not, the callers have to be learned.
  std::optional<Exit> return_probe = {};  ///< Takes the place of all exits, should the kernel refuse one.

  bool has_shared_exits() const { return !is_complete || std::ranges::any_of(exits, &Exit::is_shared); }
};

class ExitWatch {
 public:
  /// Fills in the program of an exit, which goes on at `done`.
  using Writer = std::function<Result<void>(bpf::SiteProgram& program, const Exit& exit, bpf::Label done)>;

  /// The tracer keeps it at work, so it has to last until the tracer has run. `calls` is null if no exit is shared.
  static Result<std::unique_ptr<ExitWatch>> start(Tracer& tracer, ExitPlan plan, const CallTable* calls,
                                                  bpf::Placer placer, Writer write);

  const ExitPlan& plan() const { return plan_; }
  /// For the program at the entry: enters the call, as `CallTable::emit_enter` does.
  /// Attach that last. The entry may be a return instruction, and the kernel runs its latest probe first.
  std::int64_t emit_entry(bpf::SiteProgram& program, const CallTable& calls, bpf::Label otherwise) const;

 private:
  ExitWatch(Tracer& tracer, ExitPlan plan, bpf::Placer placer, Writer write)
      : tracer_(tracer), plan_(std::move(plan)), placer_(std::move(placer)), write_(std::move(write)) {}

  Result<bpf::SiteProbe> probe_for(const Exit& exit) const;
  Result<void> attach_all();
  void emit_note_caller(bpf::SiteProgram& program) const;
  void learn_callers();
  bool is_watched(const bpf::Hook& hook) const;

  Tracer& tracer_;
  ExitPlan plan_;
  bpf::Placer placer_;
  Writer write_;
  Descriptor callers_;
  std::set<std::array<std::uint64_t, 2>> known_callers_;
};

}  // namespace probeline
