// Keeps the calls that are not wanted out of the ledger, where only slow ones or the failures of one are. The start of
// a call is one word in an array, and the call gets an entry only if it ends as wanted or is interrupted.
#pragma once

#include "bpf/objects.h"
#include "follow/wanted_calls.h"

namespace probeline {

class CallClock {
 public:
  /// The words go by the ids of the first PID namespace, so that has to be ours.
  static Result<CallClock> for_slow_calls(std::uint64_t slow_ns);
  static Result<CallClock> for_failures(const std::string& system_call, const WantedReturn& errors);

  /// In place of a start: the task was seen before, but not this call.
  static constexpr std::int32_t was_not_entered = 2;

  /// At sys_enter, this goes on only for a task whose calls are in the ledger.
  void emit_start(bpf::Assembler& program, bpf::Label done) const;
  /// At sys_exit, this goes on only for a call that the ledger has to see. `saved` is then its start, or 0 if that is
  /// the ledger's to know. The context has the call's result at that offset.
  void emit_end(bpf::Assembler& program, std::int64_t result, bpf::Label done) const;
  /// A task that a signal has interrupted stays in the ledger, which has to see its handlers and restarts.
  void emit_hand_over(bpf::Assembler& program) const;
  void emit_forget_task(bpf::Assembler& program) const;
  void emit_jump_if_clocked(bpf::Assembler& program, bpf::Label to) const;

  /// When the thread began the call that it is in, if the clock has that.
  std::optional<std::uint64_t> start_of_call(int tid) const;
  /// Whether the call with that start has only the number that the watched one has for 32-bit programs.
  bool may_be_another_call(std::uint64_t start) const { return errors_ && start % 2 != 0; }

 private:
  void emit_find_word(bpf::Assembler& program, bpf::Label otherwise) const;
  void emit_set(bpf::Assembler& program, std::int32_t word) const;

  void emit_start_of_named_call(bpf::Assembler& program, bpf::Label done) const;

  std::uint64_t slow_ns_ = 0;
  std::string system_call_;
  std::optional<WantedReturn> errors_;
  Descriptor words_;
};

}  // namespace probeline
