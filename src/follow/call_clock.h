// Keeps quick system calls out of the ledger, where only slow ones are wanted of all that a machine makes. The start of
// a call is one word in an array, and the call gets an entry only if it ends late or is interrupted.
#pragma once

#include "bpf/objects.h"

namespace probeline {

class CallClock {
 public:
  /// The words go by the ids of the first PID namespace, so that has to be ours.
  static Result<CallClock> create(std::uint64_t slow_ns);

  /// At sys_enter, this goes on only for a task whose calls are in the ledger.
  void emit_start(bpf::Assembler& program, bpf::Label done) const;
  /// At sys_exit, this goes on only for a call that the ledger has to see. `saved` is then its start, or 0 if that is
  /// the ledger's to know. The context has the call's result at that offset.
  void emit_end(bpf::Assembler& program, std::int64_t result, bpf::Label done) const;
  /// A task that a signal has interrupted stays in the ledger, which has to see its handlers and restarts.
  void emit_hand_over(bpf::Assembler& program) const;
  void emit_forget_task(bpf::Assembler& program) const;

  /// When the thread began the call that it is in, if the clock has that.
  std::optional<std::uint64_t> start_of_call(int tid) const;

 private:
  void emit_find_word(bpf::Assembler& program, bpf::Label otherwise) const;
  void emit_set(bpf::Assembler& program, std::int32_t word) const;

  std::uint64_t slow_ns_ = 0;
  Descriptor words_;
};

}  // namespace probeline
